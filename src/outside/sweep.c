#include "outside/sweep.h"

#include "base/clock.h"
#include "base/number.h"
#include "outside/cpu_sample.h"
#include "outside/thread_news.h"

#define RECENT_SWEEPS 32

/* Linux's clocks for a whole process, which unlike a thread's are open to other processes. */
enum process_clock {
    PROCESS_TICKS,
    PROCESS_USER_TICKS,
    PROCESS_PRECISE,
};

static int64_t read_process_clock(pid_t pid, enum process_clock kind)
{
    return clock_read((clockid_t)(~(unsigned)pid << 3 | kind));
}

/* A library's pool works for the line that has called into it, if there is only one such. */
static uint32_t frameless_stack(struct subject *subject, bool is_pythons)
{
    if (is_pythons)
        return outlet_marked(&subject->outlet, 0, MARKER_INTERPRETER);
    return subject->host_stack ?: outlet_marked(&subject->outlet, 0, MARKER_NATIVE_THREADS);
}

static void has_moved(struct look *look)
{
    struct subject *subject = look->subject;
    struct outside_thread *thread = look->thread;
    enum thread_state old_state = thread->state;
    thread->checked_ns = look->now_ns;
    /* One that was waiting before watching began has most likely waited for long. */
    thread->quiet_since_ns = look->is_new && thread->was_there ? 0 : look->now_ns;
    thread->state = roster_read_wait(&subject->roster, thread, subject->remote.state);
    bool whole = glimpse_thread(subject, thread, look->now_ns, &look->glimpse);

    /* A pool thread's idleness is no line's waiting. */
    bool is_pythons = look->glimpse.has_state || (thread->tid == subject->pid &&
                                                  proc_live_thread(subject->pid) == thread->tid);
    subject->recent_cpu_ns += look->cpu_ns;
    subject->recent_runnable_ns += look->runnable_ns;
    charge_owe(look, is_pythons);
    int64_t waited_ns =
        number_min(look->wall_ns, subject->interval_ns) + charge_share_pause(look, old_state);
    thread->wait_stack = 0;
    if (!whole) {
        thread->state = THREAD_RUNNING;
        subject->status.dropped_samples++;
        cpu_sample_miss(look, thread->last_stack);
        return;
    }
    uint32_t stack = look->glimpse.seen.stack ?: frameless_stack(subject, is_pythons);
    /* The kernel counts that time once it is over, so it was spent where the thread last was. */
    charge_runnable(look, thread->last_stack);
    thread->last_stack = stack;
    if (!roster_is_waiting(thread) && !(look->has_run && cpu_sample_take(look, stack)))
        thread->state = THREAD_RUNNABLE;
    if (thread->state != THREAD_RUNNING && look->cpu_ns)
        cpu_sample_miss(look, stack);
    if (roster_is_waiting(thread) && is_pythons) {
        map_set(&subject->roster.waited_in, stack, true);
        charge_wait(look, stack, waited_ns);
    }
    if (!event_loop_continues(&thread->loop_block, look->glimpse.seen))
        thread_news_end_block(subject, thread);
    event_loop_see(&thread->loop_block, look->glimpse.seen);
}

/* What an older thread did before now is not part of the profile. */
static void start_account(const struct look *look, struct thread_clocks clocks)
{
    struct outside_thread *thread = look->thread;
    struct proc_stat stat;
    thread->checked_ns = look->now_ns - (thread->was_there ? 0 : look->subject->interval_ns);
    if (!thread->was_there)
        return;
    thread->clocks = clocks;
    /* Most of a crowd never runs; there, a first sample has the kernel's share of the whole life.
     */
    if (!idle_clock_pause_ns(&look->subject->roster) &&
        proc_stat(look->subject->pid, thread->tid, &stat)) {
        thread->user_ns = stat.user_ns;
        thread->system_ns = stat.system_ns;
    }
}

static void retire(struct subject *subject, struct outside_thread *thread, int64_t now_ns)
{
    charge_retire(subject, thread, now_ns);
    thread_news_end(subject, thread);
}

static void look_at(void *context, struct outside_thread *thread)
{
    struct look *look = context;
    struct subject *subject = look->subject;
    struct thread_clocks clocks;
    look->thread = thread;
    look->is_new = !thread->looked_ns;
    if (roster_is_waiting(thread))
        charge_still_waiting(subject, thread, subject->idle.explained_ns);
    thread->looked_ns = look->now_ns;
    thread->is_missing = false;
    if (!roster_read_clocks(&subject->roster, thread, &clocks)) {
        retire(subject, thread, look->now_ns);
        return;
    }
    if (look->is_new)
        start_account(look, clocks);
    look->wall_ns = look->now_ns - thread->checked_ns;
    look->cpu_ns = number_max(0, clocks.cpu_ns - thread->clocks.cpu_ns);
    look->runnable_ns = number_max(0, clocks.runnable_ns - thread->clocks.runnable_ns);
    look->has_run = look->cpu_ns || clocks.slices != thread->clocks.slices;
    thread->clocks = clocks;
    if (subject->clock_ns)
        subject->idle.unexplained_ns -= look->cpu_ns;
    else
        subject->cpu_ns += look->cpu_ns;
    bool is_search_due = thread->search_put_off && look->now_ns >= thread->next_search_ns;
    if (!look->has_run && clocks.slices && roster_is_waiting(thread) && !is_search_due)
        charge_still_waiting(subject, thread, look->now_ns);
    else
        has_moved(look);
    if (!subject->clock_ns || !idle_holds(&subject->roster, thread, look->now_ns))
        ARRAY_PUSH(subject->active, thread);
    /* It has lived for only a part of the interval that its first sample stands for. */
    if (look->is_new)
        thread->wait_debt_ns = 0;
}

/* A reading that has failed changes nothing. */
static int64_t advance(int64_t *last_ns, int64_t now_ns)
{
    int64_t passed_ns = *last_ns > 0 ? number_max(now_ns - *last_ns, 0) : 0;
    *last_ns = number_max(*last_ns, now_ns);
    return passed_ns;
}

static void read_process_clocks(struct subject *subject)
{
    pid_t pid = subject->pid;
    subject->used_ns = advance(&subject->clock_ns, read_process_clock(pid, PROCESS_PRECISE));
    subject->cpu_ns += subject->used_ns;
    subject->idle.unexplained_ns += subject->used_ns;
    if (idle_clock_pause_ns(&subject->roster)) {
        subject->ticks_ns = subject->user_ticks_ns = 0;
    } else if (subject->used_ns) {
        subject->user_used_ns =
            advance(&subject->user_ticks_ns, read_process_clock(pid, PROCESS_USER_TICKS));
        subject->system_used_ns =
            advance(&subject->ticks_ns, read_process_clock(pid, PROCESS_TICKS)) -
            subject->user_used_ns;
    }
}

/* Each look lists its thread again if it is still active. */
static void look_at_active(struct look *look)
{
    struct subject *subject = look->subject;
    size_t count = subject->active.count;
    subject->active.count = 0;
    for (size_t i = 0; i < count; i++)
        look_at(look, subject->active.items[i]);
}

/* Those that are new, newest first; and after a whole listing, those that have ceased to be idle.
 */
static void look_at_listed(struct look *look)
{
    struct roster *roster = &look->subject->roster;
    bool was_crowd = idle_clock_pause_ns(roster);
    roster_update(roster, look->now_ns);
    bool everyone = roster->listed_ns == look->now_ns || was_crowd != !!idle_clock_pause_ns(roster);
    for (size_t i = roster->threads.count; i-- > 0;) {
        struct outside_thread *thread = roster->threads.items[i];
        if (thread->looked_ns && !everyone)
            break;
        if (thread->looked_ns != look->now_ns && !idle_holds(roster, thread, look->now_ns))
            look_at(look, thread);
    }
}

bool sweep_subject(struct subject *subject)
{
    if (!remote_is_there(&subject->remote))
        return false;
    struct look look = {.subject = subject, .now_ns = clock_now()};
    subject->interval_ns = advance(&subject->swept_ns, look.now_ns);
    subject->recent_cpu_ns -= subject->recent_cpu_ns / RECENT_SWEEPS;
    subject->recent_runnable_ns -= subject->recent_runnable_ns / RECENT_SWEEPS;
    bool reads_clock = look.now_ns >= subject->next_clock_ns;
    if (reads_clock) {
        read_process_clocks(subject);
        subject->next_clock_ns = look.now_ns + idle_clock_pause_ns(&subject->roster);
    }
    look_at_active(&look);
    look_at_listed(&look);
    if (reads_clock)
        subject->estate.ns +=
            idle_search(&subject->idle, &subject->roster, look.now_ns, look_at, &look);
    subject->host_stack = look.hosts == 1 ? look.host_stack : 0;
    return true;
}

int64_t sweep_due_ns(const struct subject *subject)
{
    return subject->active.count ? 0 : subject->next_clock_ns;
}

void sweep_settle(struct subject *subject, int64_t now_ns, bool has_ended)
{
    const struct roster *roster = &subject->roster;
    for (size_t i = 0; i < roster->threads.count; i++) {
        struct outside_thread *thread = roster->threads.items[i];
        if (idle_holds(roster, thread, subject->swept_ns))
            charge_still_waiting(subject, thread,
                                 idle_waited_until(&subject->idle, thread, subject->swept_ns));
        if (has_ended && !thread->ended)
            charge_retire(subject, thread, now_ns);
    }
    if (has_ended) {
        /* Until its parent has waited for it, it still has its clock. */
        read_process_clocks(subject);
        subject->estate.ns += subject->idle.unexplained_ns;
        subject->idle.unexplained_ns = 0;
    }
    charge_settle(subject, has_ended);
    subject->status.cpu_ns = subject->clock_ns ? charge_counted_ns(subject) : 0;
}

void sweep_forget_stacks(struct subject *subject)
{
    subject->active.count = 0;
    for (size_t i = 0; i < subject->roster.threads.count; i++) {
        struct outside_thread *thread = subject->roster.threads.items[i];
        thread_news_end_block(subject, thread);
        thread->wait_stack = thread->last_stack = thread->woke_from = 0;
        thread->on_cpu.stack = thread->sampled.stack = thread->cpu_debt.place.stack = 0;
        thread->state = THREAD_RUNNING;
        if (!thread->ended && thread->looked_ns)
            ARRAY_PUSH(subject->active, thread);
    }
    map_free(&subject->bursts_by_wait);
    subject->estate.place.stack = 0;
    map_free(&subject->roster.waited_in);
    subject->host_stack = 0;
}
