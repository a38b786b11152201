#include "capture/endings.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/number.h"
#include "os/ending.h"
#include "profile/model/collect.h"

/* A process that runs on for this long has only lost its connection. */
#define PATIENCE_NS (2 * NS_PER_S)
/* One that still reports this long after it began an exec has failed in that. */
#define EXEC_NS (500 * NS_PER_MS)
#define POLL_NS NS_PER_S
#define LONGEST_LOOKUP_PAUSE_NS (30 * NS_PER_S)

void ending_watch_open(struct ending_watch *watch, const struct process *process, pid_t pid)
{
    bool is_same = (uint64_t)pid == process->pid || (uint64_t)os_inner_id(pid, 0) == process->pid;
    ending_watch_close(watch);
    if (pid > 0 && is_same)
        *watch = (struct ending_watch){process->id, pid, .fd = os_ending_watch(pid)};
}

void ending_watch_close(struct ending_watch *watch)
{
    if (watch->pid && watch->fd >= 0)
        close(watch->fd);
    free(watch->cgroup);
    *watch = (struct ending_watch){0};
}

/* An agent states its title only with its last words. Another report can slip out after them. */
void ending_watch_see_status(struct ending_watch *watch, const struct record_status *status)
{
    if (status->title.size)
        watch->leave_ns = status->time_ns;
    watch->took_leave = watch->leave_ns && status->time_ns - watch->leave_ns < EXEC_NS;
}

/* A process is most often moved to another cgroup early in its life. */
void ending_watch_tend(struct ending_watch *watch, const struct profile *profile, int64_t now_ns)
{
    if (!watch->pid || now_ns < watch->due_ns)
        return;
    const struct process *process = profile_process(profile, watch->process);
    int64_t age_ns = process ? now_ns - process->start_ns : 0;
    watch->due_ns = now_ns + number_min(age_ns / 2, LONGEST_LOOKUP_PAUSE_NS);
    struct os_cgroup cgroup;
    if (!os_cgroup_find(watch->pid, &cgroup))
        return;
    int64_t oom_kills = os_cgroup_oom_kills(&cgroup);
    /* By now it may be dying: then the count has its own kill, and the cgroup may be the root. */
    if (oom_kills < 0 || !os_process_runs(watch->pid) ||
        (watch->cgroup && strcmp(watch->cgroup->directory, cgroup.directory) == 0))
        return;
    watch->cgroup = alloc_resize(watch->cgroup, 1, sizeof cgroup);
    *watch->cgroup = cgroup;
    watch->oom_kills = oom_kills;
}

/* The kernel counts OOM kills, but names the victims only in its log. So a SIGKILL is matched with
 * a count that has just risen, each rise with one process. */
static enum oom judge_oom(struct endings *endings, const struct ending_watch *watch, int signal)
{
    if (signal && signal != SIGKILL)
        return OOM_NO;
    int64_t machine = os_machine_oom_kills(), *matched = &endings->oom_kills[0];
    int64_t own = watch->cgroup ? os_cgroup_oom_kills(watch->cgroup) : -1;
    if (machine < 0 || *matched < 0 || !endings->poll_ns)
        return own >= 0 && own == watch->oom_kills ? OOM_NO : OOM_UNKNOWN;
    if (machine <= *matched)
        return OOM_NO;
    /* The victim may be a stranger, or this process in a cgroup that it has only just entered. */
    if (own >= 0 ? own == watch->oom_kills : !signal)
        return OOM_UNKNOWN;
    ++*matched;
    return OOM_YES;
}

static struct ending judge(struct endings *endings, const struct ending_watch *watch, int status)
{
    if (status == OS_STATUS_UNKNOWN && watch->from_outside)
        return (struct ending){.fate = FATE_UNKNOWN};
    if (status != OS_STATUS_UNKNOWN && !WIFSIGNALED(status))
        return (struct ending){.fate = FATE_NOT_KILLED};
    int signal = status == OS_STATUS_UNKNOWN ? 0 : WTERMSIG(status);
    enum oom oom = judge_oom(endings, watch, signal);
    return (struct ending){FATE_KILLED, oom == OOM_YES ? SIGKILL : signal, oom};
}

/* False if it is too early to say. */
static bool settle(struct endings *endings, struct profile *profile,
                   const struct ending_watch *watch)
{
    int status;
    struct ending ending = {.fate = FATE_NOT_KILLED};
    if (!watch->took_leave && os_ending_read(watch->pid, watch->fd, &status))
        ending = judge(endings, watch, status);
    else if (!watch->took_leave && clock_now() < watch->due_ns)
        return false;
    profile_set_ending(profile, watch->process, ending);
    return true;
}

void endings_settle(struct endings *endings, struct profile *profile)
{
    size_t kept = 0;
    for (size_t i = 0; i < endings->pending.count; i++) {
        struct ending_watch *watch = &endings->pending.items[i];
        if (settle(endings, profile, watch))
            ending_watch_close(watch);
        else
            endings->pending.items[kept++] = *watch;
    }
    endings->pending.count = kept;
}

void endings_add(struct endings *endings, struct profile *profile, struct ending_watch *watch)
{
    if (!watch->pid)
        return;
    watch->due_ns = clock_now() + PATIENCE_NS;
    if (settle(endings, profile, watch)) {
        ending_watch_close(watch);
        return;
    }
    ARRAY_PUSH(endings->pending, *watch);
    *watch = (struct ending_watch){0};
}

void endings_tend(struct endings *endings, struct profile *profile, int64_t now_ns)
{
    endings_settle(endings, profile);
    if (endings->poll_ns && now_ns < endings->poll_ns + POLL_NS)
        return;
    int64_t count = os_machine_oom_kills(), *counts = endings->oom_kills;
    for (size_t i = 0; i < ENDINGS_OOM_POLLS; i++)
        counts[i] = endings->poll_ns && i + 1 < ENDINGS_OOM_POLLS
                        ? number_max(counts[i], counts[i + 1])
                        : count;
    endings->poll_ns = now_ns;
}

void endings_free(struct endings *endings)
{
    for (size_t i = 0; i < endings->pending.count; i++)
        ending_watch_close(&endings->pending.items[i]);
    free(endings->pending.items);
}
