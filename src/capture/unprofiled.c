#include "capture/unprofiled.h"

#include <stdlib.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/number.h"
#include "capture/diagnosis.h"
#include "capture/peers.h"
#include "profile/model/bounds.h"
#include "profile/model/collect.h"

/* Searching takes at most one part in this many of a core, and may save up for this long. */
#define COST_LIMIT 2000
#define SAVING_NS (30 * NS_PER_S)

static void tell(struct collector *collector, const struct record *record)
{
    struct unprofiled *unprofiled = &collector->unprofiled;
    struct error ignored;
    if (!unprofiled->feed) {
        struct utsname system = {0};
        uname(&system);
        struct record_hello hello = {.role = ROLE_AGENT,
                                     .clock_ns = clock_now(),
                                     .unix_ns = clock_read(CLOCK_REALTIME),
                                     .host = span_of(system.nodename)};
        unprofiled->feed = feed_new(collector->profile, NULL, NULL);
        feed_record(unprofiled->feed, &(struct record){.type = RECORD_HELLO, .hello = hello},
                    &ignored);
    }
    feed_record(unprofiled->feed, record, &ignored);
}

static bool has_profiled_any(const struct profile *profile)
{
    for (size_t i = 0; i < profile_process_count(profile); i++)
        if (profile_process_at(profile, i)->measured)
            return true;
    return false;
}

static void list(struct collector *collector, const struct candidate *candidate, const char *reason)
{
    char directory[PATH_MAX];
    os_place_name(candidate->pid, OS_DIRECTORY, directory);
    struct record_process process = {.id = candidate->pid,
                                     .pid = candidate->pid,
                                     .ppid = candidate->stat.parent,
                                     .start_ns = candidate->stat.start_ns,
                                     .command = candidate->command,
                                     .python = span_of(""),
                                     .executable = span_of(candidate->name),
                                     .directory = span_of(directory)};
    tell(collector, &(struct record){.type = RECORD_PROCESS, .process = process});
    /* No pid, so that a thousand such children make one notice. An error is printed even with -q,
     * which is right only when the profile would otherwise be empty. */
    char *text = alloc_format("a Python is not profiled: %s", reason);
    profile_add_notice(collector->profile, feed_process(collector->unprofiled.feed, process.id),
                       has_profiled_any(collector->profile) ? NOTICE_WARNING : NOTICE_ERROR,
                       span_of(text));
    free(text);
}

static void unlist(struct collector *collector, struct relative *relative)
{
    if (relative->told)
        tell(collector,
             &(struct record){.type = RECORD_EXIT, .exit = {relative->pid, clock_now()}});
    relative->told = false;
    relative->probing_since_ns = 0;
}

static void examine(struct collector *collector, struct relative *relative, int64_t now_ns)
{
    struct candidate candidate = {.pid = relative->pid};
    if (!diagnosis_find_python(&candidate)) {
        unlist(collector, relative);
        return;
    }
    if (relative->told || diagnosis_may_yet_exec(&candidate))
        return;
    struct buffer words = {0};
    struct error reason;
    os_list_words(candidate.pid, &words);
    candidate.command = buffer_span(&words);
    if (candidate.command.size > PROFILE_MAX_PROCESS_COMMAND_SIZE)
        candidate.command.size = PROFILE_MAX_PROCESS_COMMAND_SIZE;
    relative->told = diagnosis_explain(collector, &candidate, relative, now_ns, &reason);
    if (relative->told)
        list(collector, &candidate, reason.message);
    buffer_free(&words);
}

/* Listing processes is most of the cost. A pid is handed out a moment before it is listed, so a new
 * one counts for two searches. gVisor always says 0. */
static bool may_have_new_process(struct unprofiled *unprofiled)
{
    pid_t newest = os_newest_pid(), earlier = unprofiled->newest_pids[0];
    unprofiled->newest_pids[0] = unprofiled->newest_pids[1];
    unprofiled->newest_pids[1] = newest;
    return !newest || newest != earlier;
}

void unprofiled_search(struct collector *collector, int64_t now_ns)
{
    struct unprofiled *unprofiled = &collector->unprofiled;
    struct family *family = &unprofiled->family;
    if (collector->stopped || now_ns < unprofiled->due_ns)
        return;
    int64_t before_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    /* Without a launcher, the program is an agent's process. -p finds children for itself. */
    pid_t root = collector->running ? (pid_t)profile_run(collector->profile).pid : 0;
    struct map connected = {0};
    for (size_t fd = 0; fd < collector->peers.capacity; fd++) {
        const struct peer *peer = peers_at(collector, fd);
        if (!peer || peer->pid <= 0)
            continue;
        map_set(&connected, peer->pid, 1);
        if (!root && peer->role == ROLE_AGENT && !peer->started_ns)
            root = peer->pid;
    }
    if (!family->members.count && root) {
        family_close(family);
        family_open(family, root);
        memset(unprofiled->newest_pids, 0, sizeof unprofiled->newest_pids);
    }
    if (family->members.count && may_have_new_process(unprofiled))
        family_scan(family);
    for (size_t i = 0; i < family->members.count; i++) {
        struct relative *relative = &family->members.items[i];
        if (relative->ended || map_get(&connected, relative->pid))
            unlist(collector, relative);
        else
            examine(collector, relative, now_ns);
    }
    map_free(&connected);
    /* The first search reads about every process on the machine, and is not counted. */
    int64_t cost_ns = unprofiled->due_ns ? clock_read(CLOCK_THREAD_CPUTIME_ID) - before_ns : 0;
    unprofiled->due_ns =
        number_max(unprofiled->due_ns, number_max(now_ns - SAVING_NS, 1)) + cost_ns * COST_LIMIT;
}

void unprofiled_settle(struct collector *collector)
{
    struct family *family = &collector->unprofiled.family;
    for (size_t i = 0; !collector->stopped && i < family->members.count; i++)
        if (family->members.items[i].told && !os_live_thread(family->members.items[i].pid))
            unlist(collector, &family->members.items[i]);
}

void unprofiled_free(struct unprofiled *unprofiled)
{
    family_close(&unprofiled->family);
    if (unprofiled->feed)
        feed_free(unprofiled->feed);
}
