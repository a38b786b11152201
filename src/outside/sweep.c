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

static int64_t *totals_of(void *owner, const struct account *account, uint32_t stack)
{
    struct sender *sender = &((struct tracee *)owner)->sender;
    return sender_totals(sender, stack ?: sender_marked(sender, 0, MARKER_INTERPRETER),
                         account->thread);
}

void sweep_prepare(struct tracee *tracee, int64_t now_ns)
{
    tracee->swept_ns = now_ns;
    account_prepare(&tracee->accounts, totals_of, tracee,
                    !tracee->remote.runtime.layout->free_threaded);
}

static void add_unexplained(struct tracee *tracee, int64_t ns)
{
    tracee->idle.unexplained_ns += ns;
    tracee->accounts.unclaimed_ns = number_max(tracee->idle.unexplained_ns, 0);
}

static void still_waiting(struct tracee *tracee, struct outside_thread *thread, int64_t until_ns)
{
    if (thread->account.wait_stack && until_ns > thread->account.checked_ns)
        event_loop_extend(&thread->loop_block, thread->account.wait_stack, until_ns);
    account_still_waiting(&tracee->accounts, &thread->account, until_ns);
}

/* A new thread's start is not known. If it waits, it stands for those that no sweep saw waiting. */
static void open_account(const struct check *check)
{
    struct outside_thread *thread = check->thread;
    int64_t waited_ns = thread_table_is_waiting(thread) ? check->weight_ns : 0;
    thread->account.is_young = !thread->was_there;
    account_open(&thread->account, check->now_ns - waited_ns - check->cpu_ns - check->runnable_ns,
                 thread->clocks.cpu_ns - check->cpu_ns);
}

static void charge_check(const struct check *check, bool counts_waits)
{
    struct outside_thread *thread = check->thread;
    if (check->is_new)
        open_account(check);
    account_check(&check->tracee->accounts, &thread->account,
                  (struct observation){.time_ns = check->now_ns,
                                       .clock_ns = thread->clocks.cpu_ns,
                                       .runnable_ns = check->runnable_ns,
                                       .weight_ns = check->weight_ns,
                                       .state = thread->state,
                                       .counts_waits = counts_waits});
}

static void charge_sample(const struct check *check, struct account_sample sample)
{
    struct tracee *tracee = check->tracee;
    struct account *account = &check->thread->account;
    int64_t ns = account_sample(&tracee->accounts, account, sample);
    int64_t *totals = totals_of(tracee, account, sample.place.stack);
    account_split(&tracee->accounts, sample.place, ns, totals);
    totals[METRIC_SAMPLES]++;
    tracee->status.samples++;
    resident_memory_see_sample(tracee, check->thread->tid, check->thread->last_stack, sample);
}

static void charge_miss(const struct check *check, uint32_t stack)
{
    if (check->cpu_ns)
        account_miss(&check->tracee->accounts, &check->thread->account,
                     cpu_sample_missed(check, stack), check->cpu_ns);
}

static void charge_wait(const struct check *check, uint32_t stack)
{
    struct tracee *tracee = check->tracee;
    struct outside_thread *thread = check->thread;
    map_set(&tracee->table.waited_in, stack, true);
    /* Where a long run ended says nothing of what follows the wait. */
    if (account_is_long_run(&tracee->accounts, &thread->account))
        thread->on_cpu.stack = 0;
    account_wait(&tracee->accounts, &thread->account, stack, thread->state);
}

static void has_moved(struct check *check)
{
    struct tracee *tracee = check->tracee;
    struct outside_thread *thread = check->thread;
    /* One that was waiting before watching began has most likely waited for long. */
    thread->quiet_since_ns = check->is_new && thread->was_there ? 0 : check->now_ns;
    thread->state = thread_table_read_wait(&tracee->table, thread, tracee->remote.state);
    bool whole = snapshot_thread(tracee, thread, check->now_ns, &check->snapshot);

    /* A pool thread's idleness is no line's waiting. */
    bool is_pythons = check->snapshot.has_state ||
                      (thread->tid == tracee->pid && os_live_thread(tracee->pid) == thread->tid);
    tracee->recent_cpu_ns += check->cpu_ns;
    tracee->recent_runnable_ns += check->runnable_ns;
    if (!whole) {
        charge_check(check, is_pythons);
        charge_miss(check, thread->last_stack);
        thread->state = THREAD_RUNNING;
        tracee->status.dropped_samples++;
        return;
    }
    uint32_t stack = check->snapshot.seen.stack ?: frameless_stack(tracee, is_pythons);
    thread->last_stack = stack;
    if (thread->tid == tracee->pid)
        resident_memory_see_first_thread(&tracee->resident, check->snapshot.seen.stack,
                                         check->now_ns);
    struct account_sample sample;
    bool is_waiting = thread_table_is_waiting(thread);
    bool is_running = !is_waiting && check->has_run && cpu_sample_take(check, stack, &sample);
    if (!is_waiting && !is_running)
        thread->state = THREAD_RUNNABLE;
    charge_check(check, is_pythons);
    if (is_running)
        charge_sample(check, sample);
    else
        charge_miss(check, stack);
    if (is_waiting && is_pythons)
        charge_wait(check, stack);
    if (!event_loop_continues(&thread->loop_block, check->snapshot.seen))
        thread_report_end_block(tracee, thread);
    event_loop_see(&thread->loop_block, check->snapshot.seen);
}

/* What an older thread did before now is not part of the profile. */
static void skip_past(const struct tracee *tracee, struct outside_thread *thread,
                      struct thread_clocks clocks)
{
    struct os_stat stat;
    thread->clocks = clocks;
    thread->account.checked_ns = tracee->swept_ns;
    /* Most of a crowd never runs; there, a first sample has the kernel's share of the whole life.
     */
    if (!idle_clock_pause_ns(&tracee->table) && os_stat(tracee->pid, thread->tid, &stat)) {
        thread->user_ns = stat.user_ns;
        thread->system_ns = stat.system_ns;
    }
}

/* It was gone by `now_ns`, and most likely left halfway through the pause in its checks. */
static void close_account(struct tracee *tracee, struct outside_thread *thread, int64_t now_ns)
{
    still_waiting(tracee, thread,
                  (thread->account.checked_ns + now_ns - tracee->accounts.interval_ns) / 2);
    account_close(&tracee->accounts, &thread->account, 0, 0);
}

static void check_thread(void *context, struct outside_thread *thread)
{
    struct check *check = context;
    struct tracee *tracee = check->tracee;
    struct thread_clocks clocks;
    check->thread = thread;
    check->is_new = !thread->checked_ns;
    if (thread_table_is_waiting(thread))
        still_waiting(tracee, thread, tracee->idle.explained_ns);
    thread->checked_ns = check->now_ns;
    thread->is_missing = false;
    if (!thread_table_read_clocks(&tracee->table, thread, &clocks)) {
        close_account(tracee, thread, check->now_ns);
        thread_report_end(tracee, thread);
        return;
    }
    if (check->is_new && thread->was_there)
        skip_past(tracee, thread, clocks);
    check->weight_ns =
        number_min(check->now_ns - thread->account.checked_ns, tracee->accounts.interval_ns);
    check->cpu_ns = number_max(0, clocks.cpu_ns - thread->clocks.cpu_ns);
    check->runnable_ns = number_max(0, clocks.runnable_ns - thread->clocks.runnable_ns);
    check->has_run = check->cpu_ns || clocks.slices != thread->clocks.slices;
    thread->clocks = clocks;
    if (tracee->clock_ns)
        add_unexplained(tracee, -check->cpu_ns);
    bool is_search_due = thread->search_put_off && check->now_ns >= thread->next_search_ns;
    if (!check->has_run && clocks.slices && thread_table_is_waiting(thread) && !is_search_due)
        still_waiting(tracee, thread, check->now_ns);
    else
        has_moved(check);
    if (!tracee->clock_ns || !idle_holds(&tracee->table, thread, check->now_ns))
        ARRAY_PUSH(tracee->active, thread);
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
    add_unexplained(tracee, tracee->used_ns);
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

/* CPU time that has been taken off the unexplained, since no live thread has used it. */
static void count_ended(struct tracee *tracee, int64_t ns)
{
    account_count_ended(&tracee->accounts, ns);
    tracee->accounts.unclaimed_ns = number_max(tracee->idle.unexplained_ns, 0);
}

bool sweep_tracee(struct tracee *tracee)
{
    if (!remote_is_there(&tracee->remote))
        return false;
    struct check check = {.tracee = tracee, .now_ns = clock_now()};
    tracee->accounts.interval_ns = advance(&tracee->swept_ns, check.now_ns);
    tracee->accounts.pause_ns = idle_clock_pause_ns(&tracee->table);
    tracee->recent_cpu_ns -= tracee->recent_cpu_ns / RECENT_SWEEPS;
    tracee->recent_runnable_ns -= tracee->recent_runnable_ns / RECENT_SWEEPS;
    uint64_t samples = tracee->status.samples;
    bool reads_clock = check.now_ns >= tracee->next_clock_ns;
    if (reads_clock) {
        read_process_clocks(tracee);
        tracee->next_clock_ns = check.now_ns + tracee->accounts.pause_ns;
    }
    check_active(&check);
    check_listed(&check);
    if (reads_clock)
        count_ended(tracee,
                    idle_search(&tracee->idle, &tracee->table, check.now_ns, check_thread, &check));
    tracee->host_stack = check.hosts == 1 ? check.host_stack : 0;
    resident_memory_look(tracee, tracee->status.samples != samples);
    return true;
}

int64_t sweep_due_ns(const struct tracee *tracee)
{
    return tracee->active.count ? 0 : tracee->next_clock_ns;
}

static struct account *find_account(void *owner, int index)
{
    return &((struct tracee *)owner)->table.threads.items[index]->account;
}

void sweep_settle(struct tracee *tracee, int64_t now_ns, bool has_ended)
{
    const struct thread_table *table = &tracee->table;
    for (size_t i = 0; i < table->threads.count; i++) {
        struct outside_thread *thread = table->threads.items[i];
        if (idle_holds(table, thread, tracee->swept_ns))
            still_waiting(tracee, thread,
                          idle_waited_until(&tracee->idle, thread, tracee->swept_ns));
        if (has_ended && !thread->ended)
            close_account(tracee, thread, now_ns);
    }
    if (has_ended) {
        /* Until its parent has waited for it, it still has its clock. */
        read_process_clocks(tracee);
        int64_t ended_ns = tracee->idle.unexplained_ns;
        tracee->idle.unexplained_ns = 0;
        count_ended(tracee, ended_ns);
    }
    struct accounts *accounts = &tracee->accounts;
    account_settle(accounts, find_account, (int)table->threads.count, has_ended);
    tracee->status.cpu_ns = tracee->clock_ns ? accounts->counted_ns + accounts->unclaimed_ns : 0;
}

static void forget(void *context, uint32_t *stack)
{
    (void)context;
    *stack = 0;
}

void sweep_forget_stacks(struct tracee *tracee)
{
    tracee->active.count = 0;
    for (size_t i = 0; i < tracee->table.threads.count; i++) {
        struct outside_thread *thread = tracee->table.threads.items[i];
        thread_report_end_block(tracee, thread);
        account_each_stack(&thread->account, forget, NULL);
        thread->last_stack = thread->on_cpu.stack = 0;
        thread->state = THREAD_RUNNING;
        if (!thread->ended && thread->checked_ns)
            ARRAY_PUSH(tracee->active, thread);
    }
    account_each_shared_stack(&tracee->accounts, forget, NULL);
    map_free(&tracee->table.waited_in);
    tracee->host_stack = 0;
}
