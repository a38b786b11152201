#include "capture/unprofiled.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/environment.h"
#include "base/number.h"
#include "capture/peers.h"
#include "capture/preload.h"
#include "elf/binary.h"
#include "profile/model/bounds.h"
#include "profile/model/collect.h"

/* Searching takes at most one part in this many of a core, and may save up for this long. */
#define COST_LIMIT 2000
#define SAVING_NS (30 * NS_PER_S)
/* An agent has connected by the time that its process has used this much CPU time or slept this
 * long, and a forked child that meant to exec has done so. */
#define STARTING_NS (200 * NS_PER_MS)
/* The program and its loader, which maps the agent before anything else. */
#define MODULES_BEFORE_AGENT 2

struct suspect {
    pid_t pid;
    struct os_stat stat;
    /* The file's name, or only the process's where it may not be looked at; and a way to it. */
    char name[PATH_MAX], path[OS_PATH_SIZE];
    bool readable;
    struct span command;
};

static bool is_python(struct suspect *suspect)
{
    struct binary binary = {0};
    os_place_path(suspect->pid, OS_EXECUTABLE, suspect->path);
    os_place_name(suspect->pid, OS_EXECUTABLE, suspect->name);
    suspect->readable = suspect->name[0];
    if (suspect->readable)
        binary_inspect(AT_FDCWD, suspect->path, &binary);
    else
        os_name(suspect->pid, 0, suspect->name, sizeof suspect->name);
    return binary_is_python(&binary, suspect->name) &&
           os_stat(suspect->pid, suspect->pid, &suspect->stat) && suspect->stat.state != OS_ENDED;
}

static bool is_busy(const struct suspect *suspect)
{
    return suspect->stat.user_ns + suspect->stat.system_ns >= STARTING_NS;
}

/* It is still a copy of its parent, whose stack it has. */
static bool may_yet_exec(const struct suspect *suspect)
{
    struct os_stat parent;
    return !is_busy(suspect) && os_stat(suspect->stat.parent, suspect->stat.parent, &parent) &&
           parent.stack_start == suspect->stat.stack_start;
}

/* Whether it has had every chance to connect. */
static bool is_overdue(const struct suspect *suspect, struct relative *relative, int64_t now_ns)
{
    if (!is_busy(suspect) && suspect->stat.state != OS_SLEEPING)
        relative->probing_since_ns = 0;
    else if (!relative->probing_since_ns)
        relative->probing_since_ns = now_ns;
    return relative->probing_since_ns && now_ns - relative->probing_since_ns >= STARTING_NS;
}

static bool has_agent_mapped(pid_t pid, size_t *module_count)
{
    struct os_modules modules;
    bool found = false;
    os_list_modules(pid, &modules);
    for (size_t i = 0; i < modules.count; i++)
        found |= strstr(modules.items[i].path, "/" AGENT_FILE_NAME) != NULL;
    *module_count = modules.count;
    os_modules_free(&modules);
    return found;
}

/* Its agent may have said all it had to. What the process was before an exec does not count. */
static bool has_reported(const struct profile *profile, const struct suspect *suspect)
{
    /* In a container, its agent knew it by another pid. */
    uint64_t inner = (uint64_t)os_inner_id(suspect->pid, 0);
    bool found = false;
    for (size_t i = 0; !found && i < profile_process_count(profile); i++) {
        const struct process *process = profile_process_at(profile, i);
        found = (process->pid == inner || process->pid == (uint64_t)suspect->pid) &&
                process->command.size >= suspect->command.size &&
                memcmp(process->command.data, suspect->command.data, suspect->command.size) == 0;
    }
    return found;
}

static bool explain_silent_agent(const struct collector *collector, const struct suspect *suspect,
                                 struct error *reason)
{
    char socket[PATH_MAX];
    os_process_variable(suspect->pid, ENV_SOCKET, socket);
    bool belongs_to_another = socket[0] && strcmp(socket, collector->listener.path) != 0;
    if (socket[0])
        error_set(reason,
                  "%s cannot reach pytop's socket, or a sandbox stops the agent; "
                  "start pytop as that user, or inside the sandbox",
                  suspect->name);
    else
        error_set(reason, "%s was started without " ENV_SOCKET "; pass that on to it",
                  suspect->name);
    return !belongs_to_another && !has_reported(collector->profile, suspect);
}

static bool explain_absent_agent(const struct suspect *suspect, size_t module_count,
                                 struct error *reason)
{
    struct error ignored;
    char *agent = preload_find_agent(&ignored);
    bool unfit = preload_check_binary(agent ? agent : "", suspect->path, suspect->name, reason) !=
                 PRELOAD_WORKS;
    free(agent);
    if (!unfit)
        error_set(reason,
                  "%s was started without the agent in LD_PRELOAD, or where it cannot read it; "
                  "pass LD_PRELOAD and " ENV_SOCKET " on to it, or watch it with pytop -p",
                  suspect->name);
    return module_count > (unfit ? 0 : MODULES_BEFORE_AGENT);
}

/* False while it may yet be profiled. */
static bool explain(const struct collector *collector, const struct suspect *suspect,
                    struct relative *relative, int64_t now_ns, struct error *reason)
{
    size_t module_count;
    if (!suspect->readable) {
        error_set(reason, "%s runs with other privileges; start pytop itself with those",
                  suspect->name);
        return is_overdue(suspect, relative, now_ns) && !has_reported(collector->profile, suspect);
    }
    if (!has_agent_mapped(suspect->pid, &module_count))
        return explain_absent_agent(suspect, module_count, reason);
    /* A program that embeds Python may start it at any time. */
    return binary_is_python(&(struct binary){0}, suspect->name) &&
           is_overdue(suspect, relative, now_ns) &&
           explain_silent_agent(collector, suspect, reason);
}

/* All that was read is of one program only if it has not called exec meanwhile. */
static bool is_unchanged(const struct suspect *suspect)
{
    struct suspect again = {.pid = suspect->pid};
    return is_python(&again) && strcmp(again.name, suspect->name) == 0 &&
           again.stat.stack_start == suspect->stat.stack_start;
}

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

static void list(struct collector *collector, const struct suspect *suspect, const char *reason)
{
    char directory[PATH_MAX];
    os_place_name(suspect->pid, OS_DIRECTORY, directory);
    struct record_process process = {.id = suspect->pid,
                                     .pid = suspect->pid,
                                     .ppid = suspect->stat.parent,
                                     .start_ns = suspect->stat.start_ns,
                                     .command = suspect->command,
                                     .python = span_of(""),
                                     .executable = span_of(suspect->name),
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
    struct suspect suspect = {.pid = relative->pid};
    if (!is_python(&suspect)) {
        unlist(collector, relative);
        return;
    }
    if (relative->told || may_yet_exec(&suspect))
        return;
    struct buffer words = {0};
    struct error reason;
    os_list_words(suspect.pid, &words);
    suspect.command = buffer_span(&words);
    if (suspect.command.size > PROFILE_MAX_PROCESS_COMMAND_SIZE)
        suspect.command.size = PROFILE_MAX_PROCESS_COMMAND_SIZE;
    /* It has no words in the middle of an exec, or as it ends. */
    relative->told = suspect.command.size &&
                     explain(collector, &suspect, relative, now_ns, &reason) &&
                     is_unchanged(&suspect);
    if (relative->told)
        list(collector, &suspect, reason.message);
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
