#include "outside/cpu_sample.h"

#include "base/clock.h"
#include "base/number.h"

/* Of a thread's CPU time. */
#define LATELY_NS (20 * NS_PER_MS)
/* The unit of the times in `stat`. */
#define STAT_TICK_NS (10 * NS_PER_MS)

struct turns {
    bool on_cpu;
    /* Since the thread was last seen running. */
    bool blocked, preempted;
};

/* The kernel calls a thread running whether it has a CPU or awaits one. It has one if it has been
 * given one more often than it has left it. */
static struct turns read_turns(const struct check *check)
{
    struct outside_thread *thread = check->thread;
    struct os_switches switches = os_thread_switches(check->tracee->pid, thread->tid);
    int64_t blocks = switches.blocks, preemptions = switches.preemptions;
    struct turns turns = {
        .on_cpu = !thread->clocks.slices || thread->clocks.slices > blocks + preemptions,
        .blocked = blocks != thread->blocks || check->is_new,
        .preempted = preemptions != thread->preemptions,
    };
    thread->blocks = blocks;
    thread->preemptions = preemptions;
    return turns;
}

/* The process's clocks are finer than a thread's `stat`, and serve when it was all but alone. */
static uint16_t system_share(const struct check *check)
{
    struct tracee *tracee = check->tracee;
    struct outside_thread *thread = check->thread;
    int64_t user_ns = 0, system_ns = 0;
    struct os_stat stat;
    if (tracee->ticks_ns && tracee->used_ns > 0 &&
        check->cpu_ns >= tracee->used_ns - tracee->used_ns / 8) {
        user_ns = tracee->user_used_ns;
        system_ns = tracee->system_used_ns;
    } else if (thread->clocks.cpu_ns - thread->stat_clock_ns > STAT_TICK_NS / 2 &&
               os_stat(tracee->pid, thread->tid, &stat)) {
        thread->stat_clock_ns = thread->clocks.cpu_ns;
        user_ns = stat.user_ns - thread->user_ns;
        system_ns = stat.system_ns - thread->system_ns;
        thread->user_ns = stat.user_ns;
        thread->system_ns = stat.system_ns;
    }
    if (user_ns >= 0 && system_ns >= 0 && user_ns + system_ns > 0)
        thread->system_share = ACCOUNT_SHARE_ALL * system_ns / (user_ns + system_ns);
    return thread->system_share;
}

/* A thread that has not blocked has spent just what its clock says. Another is seen in only some of
 * its bursts, and so stands for the whole interval, less its usual wait for a CPU. */
static int64_t weight_ns(const struct check *check, struct turns turns)
{
    const struct tracee *tracee = check->tracee;
    if (!turns.blocked)
        return check->cpu_ns;
    double wanted_ns = (double)(tracee->recent_cpu_ns + tracee->recent_runnable_ns);
    double share = turns.on_cpu || wanted_ns <= 0 ? 1 : (double)tracee->recent_cpu_ns / wanted_ns;
    return number_max(check->cpu_ns, (int64_t)((double)check->weight_ns * share));
}

/* Threads lose their CPU at some calls far more often than elsewhere, so where one was lately seen
 * on a CPU says more of its work than where it has been left. */
static struct cpu_place place_of(struct check *check, uint32_t stack, struct turns turns)
{
    struct outside_thread *thread = check->thread;
    const struct snapshot *snapshot = &check->snapshot;
    if (snapshot->seen.stack && !snapshot->holds_gil) {
        check->hosts++;
        check->host_stack = stack;
    }
    if (!turns.on_cpu && thread->on_cpu.stack &&
        thread->clocks.cpu_ns - thread->on_cpu_clock_ns < LATELY_NS)
        return thread->on_cpu;
    struct cpu_place place = {
        .stack =
            snapshot->collecting ? sender_marked(&check->tracee->sender, stack, MARKER_GC) : stack,
        .native = !snapshot->seen.stack || !snapshot->holds_gil || snapshot->calls_native,
        .holds_gil = snapshot->holds_gil,
        .collecting = snapshot->collecting,
    };
    if (turns.on_cpu) {
        thread->on_cpu = place;
        thread->on_cpu_clock_ns = thread->clocks.cpu_ns;
    }
    return place;
}

/* One that has been woken is still on the line that waited, and must not be taken for native code
 * running there. */
static bool is_waking(const struct check *check, uint32_t stack, struct turns turns)
{
    return !turns.on_cpu && turns.blocked && !check->snapshot.holds_gil &&
           (!turns.preempted || map_get(&check->tracee->table.waited_in, stack) ||
            (!check->snapshot.has_state && check->thread->account.thread == THREAD_SHORT_LIVED));
}

bool cpu_sample_take(struct check *check, uint32_t stack, struct account_sample *sample)
{
    struct turns turns = read_turns(check);
    if (is_waking(check, stack, turns))
        return false;
    *sample = (struct account_sample){SAMPLE_BY_CHECK, place_of(check, stack, turns),
                                      check->thread->clocks.cpu_ns, weight_ns(check, turns)};
    sample->place.system_share = system_share(check);
    return true;
}

struct cpu_place cpu_sample_missed(const struct check *check, uint32_t stack)
{
    return (struct cpu_place){stack, system_share(check), .native = true};
}
