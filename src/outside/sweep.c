#include "outside/sweep.h"

#include "base/clock.h"
#include "base/number.h"
#include "os/clock.h"
#include "outside/cpu_sample.h"
#include "outside/thread_report.h"

#define RECENT_SWEEPS 32

static int64_t read_process_clock(pid_t pid, enum os_cpu_clock kind)
{
    return clock_read(os_process_clock(pid, kind));
}

/* A library's pool works for the line that has called into it, if there is only one such. */
static uint32_t frameless_stack(struct tracee *tracee, bool is_pythons)
{
    if (is_pythons)
        return sender_marked(&tracee->sender, 0, MARKER_INTERPRETER);
    return tracee->host_stack ?: sender_marked(&tracee->sender, 0, MARKER_NATIVE_THREADS);
}

static void has_moved(struct check *check)
{
    struct tracee *tracee = check->tracee;
    struct outside_thread *thread = check->thread;
    enum thread_state old_state = thread->state;
    thread->charged_until_ns = check->now_ns;
    /* One that was waiting before watching began has most likely waited for long. */
    thread->quiet_since_ns = check->is_new && thread->was_there ? 0 : check->now_ns;
    thread->state = thread_table_read_wait(&tracee->table, thread, tracee->remote.state);
    bool whole = snapshot_thread(tracee, thread, check->now_ns, &check->snapshot);

    /* A pool thread's idleness is no line's waiting. */
    bool is_pythons = check->snapshot.has_state ||
                      (thread->tid == tracee->pid && os_live_thread(tracee->pid) == thread->tid);
    tracee->recent_cpu_ns += check->cpu_ns;
    tracee->recent_runnable_ns += check->runnable_ns;
    charge_owe(check, is_pythons);
    int64_t waited_ns =
        number_min(check->wall_ns, tracee->interval_ns) + charge_share_pause(check, old_state);
    thread->wait_stack = 0;
    if (!whole) {
        thread->state = THREAD_RUNNING;
        tracee->status.dropped_samples++;
        cpu_sample_miss(check, thread->last_stack);
        return;
    }
    uint32_t stack = check->snapshot.seen.stack ?: frameless_stack(tracee, is_pythons);
    /* The kernel counts that time once it is over, so it was spent where the thread last was. */
    charge_runnable(check, thread->last_stack);
    thread->last_stack = stack;
    if (!thread_table_is_waiting(thread) && !(check->has_run && cpu_sample_take(check, stack)))
        thread->state = THREAD_RUNNABLE;
    if (thread->state != THREAD_RUNNING && check->cpu_ns)
        cpu_sample_miss(check, stack);
    if (thread_table_is_waiting(thread) && is_pythons) {
        map_set(&tracee->table.waited_in, stack, true);
        charge_wait(check, stack, waited_ns);
    }
    if (!event_loop_continues(&thread->loop_block, check->snapshot.seen))
        thread_report_end_block(tracee, thread);
    event_loop_see(&thread->loop_block, check->snapshot.seen);
}

/* What an older thread did before now is not part of the profile. */
static void start_account(const struct check *check, struct thread_clocks clocks)
{
    struct outside_thread *thread = check->thread;
    struct os_stat stat;
    thread->charged_until_ns = check->now_ns - (thread->was_there ? 0 : check->tracee->interval_ns);
    if (!thread->was_there)
        return;
    thread->clocks = clocks;
    /* Most of a crowd never runs; there, a first sample has the kernel's share of the whole life.
     */
    if (!idle_clock_pause_ns(&check->tracee->table) &&
        os_stat(check->tracee->pid, thread->tid, &stat)) {
        thread->user_ns = stat.user_ns;
        thread->system_ns = stat.system_ns;
    }
}

static void retire(struct tracee *tracee, struct outside_thread *thread, int64_t now_ns)
{
    charge_retire(tracee, thread, now_ns);
    thread_report_end(tracee, thread);
}

static void check_thread(void *context, struct outside_thread *thread)
{
    struct check *check = context;
    struct tracee *tracee = check->tracee;
    struct thread_clocks clocks;
    check->thread = thread;
    check->is_new = !thread->checked_ns;
    if (thread_table_is_waiting(thread))
        charge_still_waiting(tracee, thread, tracee->idle.explained_ns);
    thread->checked_ns = check->now_ns;
    thread->is_missing = false;
    if (!thread_table_read_clocks(&tracee->table, thread, &clocks)) {
        retire(tracee, thread, check->now_ns);
        return;
    }
    if (check->is_new)
        start_account(check, clocks);
    check->wall_ns = check->now_ns - thread->charged_until_ns;
    check->cpu_ns = number_max(0, clocks.cpu_ns - thread->clocks.cpu_ns);
    check->runnable_ns = number_max(0, clocks.runnable_ns - thread->clocks.runnable_ns);
    check->has_run = check->cpu_ns || clocks.slices != thread->clocks.slices;
    thread->clocks = clocks;
    if (tracee->clock_ns)
        tracee->idle.unexplained_ns -= check->cpu_ns;
    else
        tracee->cpu_ns += check->cpu_ns;
    bool is_search_due = thread->search_put_off && check->now_ns >= thread->next_search_ns;
    if (!check->has_run && clocks.slices && thread_table_is_waiting(thread) && !is_search_due)
        charge_still_waiting(tracee, thread, check->now_ns);
    else
        has_moved(check);
    if (!tracee->clock_ns || !idle_holds(&tracee->table, thread, check->now_ns))
        ARRAY_PUSH(tracee->active, thread);
    /* It has lived for only a part of the interval that its first sample stands for. */
    if (check->is_new)
        thread->wait_debt_ns = 0;
}

/* A reading that has failed changes nothing. */
static int64_t advance(int64_t *last_ns, int64_t now_ns)
{
    int64_t passed_ns = *last_ns > 0 ? number_max(now_ns - *last_ns, 0) : 0;
    *last_ns = number_max(*last_ns, now_ns);
    return passed_ns;
}

static void read_process_clocks(struct tracee *tracee)
{
    pid_t pid = tracee->pid;
    tracee->used_ns = advance(&tracee->clock_ns, read_process_clock(pid, OS_CLOCK_PRECISE));
    tracee->cpu_ns += tracee->used_ns;
    tracee->idle.unexplained_ns += tracee->used_ns;
    if (idle_clock_pause_ns(&tracee->table)) {
        tracee->ticks_ns = tracee->user_ticks_ns = 0;
    } else if (tracee->used_ns) {
        tracee->user_used_ns =
            advance(&tracee->user_ticks_ns, read_process_clock(pid, OS_CLOCK_USER_TICKS));
        tracee->system_used_ns =
            advance(&tracee->ticks_ns, read_process_clock(pid, OS_CLOCK_TICKS)) -
            tracee->user_used_ns;
    }
}

/* Each check lists its thread again if it is still active. */
static void check_active(struct check *check)
{
    struct tracee *tracee = check->tracee;
    size_t count = tracee->active.count;
    tracee->active.count = 0;
    for (size_t i = 0; i < count; i++)
        check_thread(check, tracee->active.items[i]);
}

/* Those that are new, newest first; and after a whole listing, those that have ceased to be idle.
 */
static void check_listed(struct check *check)
{
    struct thread_table *table = &check->tracee->table;
    bool was_crowd = idle_clock_pause_ns(table);
    thread_table_update(table, check->now_ns);
    bool everyone = table->listed_ns == check->now_ns || was_crowd != !!idle_clock_pause_ns(table);
    for (size_t i = table->threads.count; i-- > 0;) {
        struct outside_thread *thread = table->threads.items[i];
        if (thread->checked_ns && !everyone)
            break;
        if (thread->checked_ns != check->now_ns && !idle_holds(table, thread, check->now_ns))
            check_thread(check, thread);
    }
}

bool sweep_tracee(struct tracee *tracee)
{
    if (!remote_is_there(&tracee->remote))
        return false;
    struct check check = {.tracee = tracee, .now_ns = clock_now()};
    tracee->interval_ns = advance(&tracee->swept_ns, check.now_ns);
    tracee->recent_cpu_ns -= tracee->recent_cpu_ns / RECENT_SWEEPS;
    tracee->recent_runnable_ns -= tracee->recent_runnable_ns / RECENT_SWEEPS;
    bool reads_clock = check.now_ns >= tracee->next_clock_ns;
    if (reads_clock) {
        read_process_clocks(tracee);
        tracee->next_clock_ns = check.now_ns + idle_clock_pause_ns(&tracee->table);
    }
    check_active(&check);
    check_listed(&check);
    if (reads_clock)
        tracee->estate.ns +=
            idle_search(&tracee->idle, &tracee->table, check.now_ns, check_thread, &check);
    tracee->host_stack = check.hosts == 1 ? check.host_stack : 0;
    return true;
}

int64_t sweep_due_ns(const struct tracee *tracee)
{
    return tracee->active.count ? 0 : tracee->next_clock_ns;
}

void sweep_settle(struct tracee *tracee, int64_t now_ns, bool has_ended)
{
    const struct thread_table *table = &tracee->table;
    for (size_t i = 0; i < table->threads.count; i++) {
        struct outside_thread *thread = table->threads.items[i];
        if (idle_holds(table, thread, tracee->swept_ns))
            charge_still_waiting(tracee, thread,
                                 idle_waited_until(&tracee->idle, thread, tracee->swept_ns));
        if (has_ended && !thread->ended)
            charge_retire(tracee, thread, now_ns);
    }
    if (has_ended) {
        /* Until its parent has waited for it, it still has its clock. */
        read_process_clocks(tracee);
        tracee->estate.ns += tracee->idle.unexplained_ns;
        tracee->idle.unexplained_ns = 0;
    }
    charge_settle(tracee, has_ended);
    tracee->status.cpu_ns = tracee->clock_ns ? charge_counted_ns(tracee) : 0;
}

void sweep_forget_stacks(struct tracee *tracee)
{
    tracee->active.count = 0;
    for (size_t i = 0; i < tracee->table.threads.count; i++) {
        struct outside_thread *thread = tracee->table.threads.items[i];
        thread_report_end_block(tracee, thread);
        thread->wait_stack = thread->last_stack = thread->woke_from = 0;
        thread->on_cpu.stack = thread->sampled.stack = thread->cpu_debt.place.stack = 0;
        thread->state = THREAD_RUNNING;
        if (!thread->ended && thread->checked_ns)
            ARRAY_PUSH(tracee->active, thread);
    }
    map_free(&tracee->bursts_by_wait);
    tracee->estate.place.stack = 0;
    map_free(&tracee->table.waited_in);
    tracee->host_stack = 0;
}
