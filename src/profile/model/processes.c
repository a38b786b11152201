#include "profile/model/processes.h"

#include <assert.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "profile/model/collect.h"
#include "profile/model/ledger.h"
#include "profile/model/model.h"
#include "profile/model/timeline.h"

/* Helpers and workers may outlive the program by this long without taking its place. */
#define GRACE_NS (2 * NS_PER_S)

/* The members are in order of id, the counts are theirs, and only the ended linger. */
__attribute__((unused)) static bool is_sound(const struct processes *processes)
{
    size_t live = 0, threads = 0, lingering = 0;
    uint32_t last_id = 0;
    for (size_t i = 0; i < processes->members.count; i++) {
        const struct member *member = processes->members.items[i];
        if (member->process.id <= last_id || (member->lingering && !member->process.end_ns))
            return false;
        last_id = member->process.id;
        live += !member->process.end_ns;
        threads += member->process.threads.count;
        lingering += member->lingering;
    }
    return last_id <= processes->last_id && live == processes->live &&
           threads == processes->threads && lingering == processes->lingering;
}

struct member *processes_find(const struct profile *profile, uint32_t id)
{
    struct member *const *members = profile->processes.members.items;
    size_t low = 0, high = profile->processes.members.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (members[middle]->process.id == id)
            return members[middle];
        if (members[middle]->process.id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static void free_member(struct member *member)
{
    struct process *process = &member->process;
    const void *owned[] = {process->command.data, process->python,    process->executable,
                           process->directory,    process->host,      process->threads.items,
                           process->title,        member->tasks.items};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        free((void *)owned[i]);
    scope_free_program(&member->program);
    map_free(&member->live);
    type_tally_free(&member->types);
    rss_free_account(&member->rss);
    gpu_memory_free(&member->gpu_memory);
    free(member->gpus.all.items);
    free(member);
}

void processes_free(struct processes *processes)
{
    for (size_t i = 0; i < processes->members.count; i++)
        free_member(processes->members.items[i]);
    free(processes->members.items);
}

static struct member *latest_with_pid(const struct processes *processes, uint64_t pid,
                                      struct span host)
{
    for (size_t i = processes->members.count; i--;) {
        struct member *member = processes->members.items[i];
        if (member->process.pid == pid && span_equal(span_of(member->process.host), host))
            return member;
    }
    return NULL;
}

/* Under --inject, busy workers take the agent before their master does. */
static void claim_children(struct profile *profile, const struct process *parent)
{
    const struct process *root = parent;
    while (profile_process(profile, root->parent))
        root = profile_process(profile, root->parent);
    for (size_t i = 0; i < profile->processes.members.count; i++) {
        struct process *child = &profile->processes.members.items[i]->process;
        /* Pids that have been used again could close a cycle. */
        if (!child->parent && child != root && child->age_ns && child->ppid == parent->pid &&
            strcmp(child->host, parent->host) == 0)
            child->parent = parent->id;
    }
}

static struct member *add_member(struct profile *profile, const struct record_process *record)
{
    struct processes *processes = &profile->processes;
    const struct member *parent = latest_with_pid(processes, record->ppid, record->host);
    struct span command = record->command;
    command.size = (size_t)number_min((int64_t)command.size, PROFILE_MAX_PROCESS_COMMAND_SIZE);
    struct member *member = alloc_zeroed(1, sizeof *member);
    member->key = record->key;
    member->born_ns = member->heard_ns = (int64_t)record->start_ns;
    member->process = (struct process){
        .id = ++processes->last_id,
        .parent = parent ? parent->process.id : 0,
        .pid = record->pid,
        .ppid = record->ppid,
        .start_ns = (int64_t)record->start_ns,
        .age_ns = (int64_t)(record->age_ns < INT64_MAX / 4 ? record->age_ns : 0),
        .command = {(const uint8_t *)alloc_text(command), command.size},
        .python = alloc_text(record->python),
        .executable = alloc_text(record->executable),
        .directory = alloc_text(record->directory),
        .host = alloc_text(record->host),
    };
    if (record->age_ns) {
        processes->attached_ns = member->process.start_ns;
        processes->age_ns = number_max(processes->age_ns, member->process.age_ns);
        claim_children(profile, &member->process);
    }
    ARRAY_PUSH(processes->members, member);
    processes->live++;
    if (!profile->command.size)
        model_set_command(profile, record->command);
    return member;
}

static void release(struct profile *profile, struct member *member)
{
    profile->processes.lingering -= member->lingering;
    ledger_release(profile, member);
}

void profile_release_memory(struct profile *profile, uint32_t process)
{
    struct member *member = processes_find(profile, process);
    if (member)
        release(profile, member);
}

void processes_measure(struct profile *profile, struct member *member, unsigned measured)
{
    if (member)
        member->process.measured |= measured;
    profile->processes.measured |= measured;
}

void processes_close_audit(struct profile *profile, struct member *member,
                           enum unattributed_cause cause)
{
    if (audit_close(&member->process.status, cause))
        member->status_changed = ++profile->revision;
}

void profile_close_audits(struct profile *profile)
{
    for (size_t i = 0; i < profile->processes.members.count; i++)
        processes_close_audit(profile, profile->processes.members.items[i], CAUSE_STOPPED_WATCHING);
}

/* setproctitle pads a title with NULs or spaces, to the length of what it replaces. */
static char *title_of(struct span words)
{
    words.size = (size_t)number_min((int64_t)words.size, PROFILE_MAX_TITLE_SIZE);
    while (words.size && (!words.data[words.size - 1] || words.data[words.size - 1] == ' '))
        words.size--;
    return profile_command_text(words);
}

char *profile_process_title(const struct process *process)
{
    return title_of(process->title ? span_of(process->title) : process->command);
}

void profile_set_title(struct profile *profile, uint32_t id, struct span words)
{
    struct member *member = processes_find(profile, id);
    if (!member || !words.size)
        return;
    struct process *process = &member->process;
    char *title = title_of(words), *former = profile_process_title(process);
    if (*title && strcmp(title, former) != 0) {
        char *command = title_of(process->command);
        free((void *)process->title);
        process->title = strcmp(title, command) != 0 ? alloc_text(span_of(title)) : NULL;
        member->title_changed = member->status_changed = ++profile->revision;
        free(command);
    }
    free(former);
    free(title);
}

void profile_set_limit(struct profile *profile, uint32_t id, int64_t bytes, uint64_t group)
{
    struct member *member = processes_find(profile, id);
    struct record_status *status = member ? &member->process.status : NULL;
    if (!status || (status->limit_bytes == (uint64_t)bytes && status->limit_group == group))
        return;
    status->limit_bytes = (uint64_t)bytes;
    status->limit_group = group;
    member->status_changed = ++profile->revision;
}

static void mark_ended(struct profile *profile, struct member *member, int64_t time_ns)
{
    struct process *process = &member->process;
    processes_close_audit(profile, member, CAUSE_UNKNOWN);
    process->end_ns = number_max(number_max(time_ns, process->start_ns), 1);
    for (size_t i = 0; i < process->threads.count; i++)
        process->threads.items[i].state = THREAD_ENDED;
    member->tasks.count = 0;
    rss_retire(profile, member);
    profile->processes.last_ended = ++profile->revision;
    profile->processes.live--;
    free(member->program.text);
    member->program.text = NULL;
}

/* Its parent's word is better than what can be found out from elsewhere. */
static struct ending with_run_status(const struct profile *profile, const struct process *process,
                                     struct ending ending)
{
    if (!profile->exit_ns || process->pid != profile->pid || ending.fate == FATE_NOT_KILLED)
        return ending;
    if (!WIFSIGNALED(profile->wait_status))
        return ending.fate ? (struct ending){.fate = FATE_NOT_KILLED} : ending;
    int signal = WTERMSIG(profile->wait_status);
    return (struct ending){FATE_KILLED, signal, signal == SIGKILL ? ending.oom : OOM_NO};
}

void profile_set_ending(struct profile *profile, uint32_t id, struct ending ending)
{
    struct member *member = processes_find(profile, id);
    if (!member || !member->process.end_ns)
        return;
    member->process.ending = with_run_status(profile, &member->process, ending);
    member->ending_changed = profile->processes.last_ended = ++profile->revision;
}

void processes_see_run_end(struct profile *profile)
{
    for (size_t i = profile->processes.members.count; i--;) {
        const struct process *process = &profile->processes.members.items[i]->process;
        if (process->pid == profile->pid) {
            profile_set_ending(profile, process->id, process->ending);
            return;
        }
    }
}

/* A new program after one has ended, as in a shell script, shows that the first was only a step.
 * What the first one started on its way out shows nothing. */
static void release_predecessors(struct profile *profile, const struct member *successor)
{
    struct processes *processes = &profile->processes;
    for (size_t i = 0; processes->lingering && i < processes->members.count; i++) {
        struct member *member = processes->members.items[i];
        if (member->lingering && !successor->program.bootstrap &&
            member->process.pid != successor->process.ppid && member->process.pid != profile->pid)
            release(profile, member);
    }
}

static void replace_image(struct profile *profile, struct member *old, struct member *member)
{
    /* Long after its end, the pid is in use by a stranger. */
    if (old->process.end_ns && member->process.start_ns - old->process.end_ns > GRACE_NS &&
        old->process.ppid != member->process.ppid)
        return;
    member->born_ns = old->born_ns;
    if (!old->process.end_ns)
        mark_ended(profile, old, member->process.start_ns);
    release(profile, old);
}

static void adopt_command_text(struct profile *profile, const char *text)
{
    uint32_t file = code_file(profile, code_name(profile, span_of("<string>")));
    profile->code.files.items[file].wanted = true;
    struct source known = profile_source(profile, file);
    if (known.state == SOURCE_MISSING)
        profile_set_source(profile, file, SOURCE_PRESENT, span_of(text));
    else if (known.state == SOURCE_PRESENT && !span_equal(known.text, span_of(text)))
        profile_set_source(profile, file, SOURCE_EDITED, known.text);
}

static struct member *resume(struct profile *profile, uint64_t key)
{
    struct processes *processes = &profile->processes;
    for (size_t i = 0; key && i < processes->members.count; i++) {
        struct member *member = processes->members.items[i];
        if (member->key != key)
            continue;
        processes->live += member->process.end_ns != 0;
        member->process.end_ns = 0;
        member->leaks_are_final = member->is_cut_off = false;
        member->process.ending = (struct ending){0};
        release(profile, member);
        return member;
    }
    return NULL;
}

struct member *processes_start(struct profile *profile, const struct record_process *record,
                               bool relayed)
{
    struct member *member = resume(profile, record->key);
    bool fresh = !member;
    if (fresh) {
        struct member *old = latest_with_pid(&profile->processes, record->pid, record->host);
        member = add_member(profile, record);
        if (old && !relayed)
            replace_image(profile, old, member);
    }
    /* An agent that comes back does not say again that it had run out. */
    member->process.measured &= MEASURED_GPU_OOM;
    processes_measure(profile, member, (unsigned)record->measured);
    member->defined = ++profile->revision;
    assert(is_sound(&profile->processes));
    if (relayed)
        return member;
    const struct member *parent = processes_find(profile, member->process.parent);
    scope_read_program(&member->program, record, parent ? &parent->program : NULL);
    if (member->program.text)
        adopt_command_text(profile, member->program.text);
    if (fresh && record->measured)
        release_predecessors(profile, member);
    return member;
}

/* Shells and launchers hide who started whom, so a child is told by an older process that
 * outlasts it. */
static bool is_child(const struct profile *profile, const struct member *member)
{
    if (member->process.pid == profile->pid)
        return false;
    for (size_t i = 0; i < profile->processes.members.count; i++) {
        const struct member *other = profile->processes.members.items[i];
        bool older =
            other->born_ns < member->born_ns || other->process.id == member->process.parent;
        if (older && other->process.measured && !other->program.bootstrap &&
            (!other->process.end_ns || other->process.end_ns > member->process.end_ns))
            return true;
    }
    return false;
}

static void unlist_oldest(struct profile *profile)
{
    struct processes *processes = &profile->processes;
    struct member **members = processes->members.items;
    size_t at = 0;
    while (!members[at]->process.end_ns)
        at++;
    struct member *member = members[at];
    release(profile, member);
    processes->threads -= member->process.threads.count;
    processes->samples += member->process.status.samples;
    processes->dropped_samples += member->process.status.dropped_samples;
    audit_add(&processes->unlisted_finding, &member->process);
    for (processes->members.count--; at < processes->members.count; at++)
        members[at] = members[at + 1];
    free_member(member);
}

void processes_end(struct profile *profile, struct member *member, int64_t time_ns)
{
    struct processes *processes = &profile->processes;
    if (member->process.end_ns)
        return;
    mark_ended(profile, member, time_ns);
    timeline_reach(profile, time_ns);
    if (is_child(profile, member)) {
        release(profile, member);
    } else if (ledger_holds_memory(member)) {
        member->lingering = true;
        processes->lingering++;
    }
    while (processes->members.count - processes->live > PROFILE_MAX_ENDED_PROCESSES)
        unlist_oldest(profile);
    assert(is_sound(processes));
}

void processes_release_lingering(struct profile *profile)
{
    struct processes *processes = &profile->processes;
    int64_t heard_ns = 0;
    for (size_t i = 0; processes->lingering && i < processes->members.count; i++) {
        const struct member *member = processes->members.items[i];
        if (!member->process.end_ns && !member->program.bootstrap)
            heard_ns = number_max(heard_ns, member->heard_ns);
    }
    for (size_t i = 0; processes->lingering && i < processes->members.count; i++) {
        struct member *member = processes->members.items[i];
        if (member->lingering && heard_ns - member->process.end_ns > GRACE_NS)
            release(profile, member);
    }
}

size_t profile_process_count(const struct profile *profile)
{
    return profile->processes.members.count;
}

const struct process *profile_process_at(const struct profile *profile, size_t index)
{
    return &profile->processes.members.items[index]->process;
}

const struct process *profile_process(const struct profile *profile, uint32_t id)
{
    const struct member *member = processes_find(profile, id);
    return member ? &member->process : NULL;
}
