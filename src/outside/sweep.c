#include "outside/sweep.h"

#include "base/clock.h"
#include "base/debt.h"
#include "base/number.h"
#include "outside/cpu_sample.h"
#include "outside/thread_news.h"

/* Among many threads, an idle one is checked less often, by the length of its wait so far. */
#define FEW_THREADS 32
#define IDLE_SHARE 32
#define MAX_PAUSE_NS (200 * NS_PER_MS)
/* Sweeps' worth of time off the CPU with no wait in sight: stolen by the host, or throttled. */
#define MAX_UNSEEN_WAITS 8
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

static bool is_waiting(const struct outside_thread *thread)
{
    return thread->state >= THREAD_WAIT_IO && thread->state <= THREAD_WAIT_GIL;
}

static int64_t *totals_of(const struct look *look, uint32_t stack)
{
    return outlet_totals(&look->subject->outlet, stack, look->thread->id);
}

static void pay_wait(const struct look *look, int64_t nominal_ns)
{
    struct outside_thread *thread = look->thread;
    totals_of(look, thread->wait_stack)[METRIC_WAIT_IO + (thread->state - THREAD_WAIT_IO)] +=
        debt_pay(&thread->wait_debt_ns, nominal_ns);
}

static void pay_runnable(const struct look *look, uint32_t stack)
{
    if (!stack || look->thread->runnable_debt_ns <= 0)
        return;
    totals_of(look, stack)[METRIC_WAIT_RUNNABLE] += look->thread->runnable_debt_ns;
    look->thread->runnable_debt_ns = 0;
}

static void still_waiting(const struct look *look)
{
    struct outside_thread *thread = look->thread;
    if (thread->wait_stack) {
        thread->wait_debt_ns += look->wall_ns;
        pay_wait(look, look->wall_ns);
        event_loop_extend(&thread->loop_block, thread->wait_stack, look->now_ns);
    }
    if (look->subject->roster.threads.count > FEW_THREADS)
        thread->next_check_ns =
            look->now_ns +
            number_min((look->now_ns - thread->quiet_since_ns) / IDLE_SHARE, MAX_PAUSE_NS);
}

static void see_running(struct look *look, uint32_t stack)
{
    struct outside_thread *thread = look->thread;
    if (!look->has_run || !cpu_sample_take(look, stack)) {
        thread->state = THREAD_RUNNABLE;
        return;
    }
    int64_t excess_ns = thread->wait_debt_ns - MAX_UNSEEN_WAITS * look->subject->interval_ns;
    if (excess_ns > 0) {
        thread->wait_debt_ns -= excess_ns;
        thread->runnable_debt_ns += excess_ns;
    }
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
    int64_t off_ns = look->wall_ns - look->cpu_ns - look->runnable_ns;
    /* After a pause, most of the time off the CPU is known to belong to the old wait. */
    if (thread->wait_stack && look->wall_ns > 2 * subject->interval_ns)
        pay_wait(look, number_max(0, number_min(off_ns, look->wall_ns - subject->interval_ns)));
    thread->wait_stack = 0;
    /* One that was waiting before watching began has most likely waited for long. */
    thread->quiet_since_ns = look->is_new && thread->was_there ? 0 : look->now_ns;
    thread->state = roster_read_wait(&subject->roster, thread, subject->remote.state);
    bool whole = glimpse_thread(subject, thread, look->now_ns, &look->glimpse);

    /* A pool thread's idleness is no line's waiting. */
    bool is_pythons = look->glimpse.has_state || (thread->tid == subject->pid &&
                                                  proc_live_thread(subject->pid) == thread->tid);
    subject->common_debt_ns -= look->cpu_ns;
    *cpu_sample_debt(look) += look->cpu_ns;
    subject->recent_cpu_ns += look->cpu_ns;
    subject->recent_runnable_ns += look->runnable_ns;
    thread->wait_debt_ns += is_pythons ? off_ns : 0;
    thread->runnable_debt_ns += is_pythons ? look->runnable_ns : 0;
    if (!whole) {
        thread->state = THREAD_RUNNING;
        subject->status.dropped_samples++;
        return;
    }
    uint32_t stack = look->glimpse.seen.stack ?: frameless_stack(subject, is_pythons);
    /* The kernel counts that time once it is over, so it was spent where the thread last was. */
    pay_runnable(look, thread->last_stack);
    thread->last_stack = stack;
    if (!is_waiting(thread)) {
        see_running(look, stack);
    } else if (is_pythons) {
        thread->wait_stack = stack;
        map_set(&subject->roster.waited_in, stack, true);
        pay_wait(look, number_min(look->wall_ns, subject->interval_ns));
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
    if (thread->was_there && proc_stat(look->subject->pid, thread->tid, &stat)) {
        thread->clocks = clocks;
        thread->user_ns = stat.user_ns;
        thread->system_ns = stat.system_ns;
    }
}

static void look_at(struct look *look, struct outside_thread *thread)
{
    struct thread_clocks clocks;
    look->thread = thread;
    if (!roster_read_clocks(&look->subject->roster, thread, &clocks)) {
        look->subject->common_debt_ns += thread->cpu_debt_ns;
        thread_news_end(look->subject, thread);
        return;
    }
    look->is_new = !thread->checked_ns;
    if (look->is_new)
        start_account(look, clocks);
    look->wall_ns = look->now_ns - thread->checked_ns;
    look->cpu_ns = number_max(0, clocks.cpu_ns - thread->clocks.cpu_ns);
    look->runnable_ns = number_max(0, clocks.runnable_ns - thread->clocks.runnable_ns);
    look->has_run = look->cpu_ns || clocks.slices != thread->clocks.slices;
    thread->clocks = clocks;
    thread->checked_ns = look->now_ns;
    if (!look->has_run && clocks.slices && is_waiting(thread))
        still_waiting(look);
    else
        has_moved(look);
    /* It has lived for only a part of the interval that its first sample stands for. */
    if (look->is_new)
        thread->wait_debt_ns = 0;
}

static int64_t advance(int64_t *last_ns, int64_t now_ns)
{
    int64_t passed_ns = *last_ns > 0 ? now_ns - *last_ns : 0;
    *last_ns = now_ns;
    return passed_ns;
}

bool sweep_subject(struct subject *subject)
{
    if (!remote_is_there(&subject->remote))
        return false;
    struct roster *roster = &subject->roster;
    struct look look = {.subject = subject, .now_ns = clock_now()};
    pid_t pid = subject->pid;
    subject->interval_ns = advance(&subject->swept_ns, look.now_ns);
    subject->used_ns = advance(&subject->clock_ns, read_process_clock(pid, PROCESS_PRECISE));
    subject->common_debt_ns += subject->used_ns;
    subject->recent_cpu_ns -= subject->recent_cpu_ns / RECENT_SWEEPS;
    subject->recent_runnable_ns -= subject->recent_runnable_ns / RECENT_SWEEPS;
    if (subject->used_ns) {
        subject->user_used_ns =
            advance(&subject->user_ticks_ns, read_process_clock(pid, PROCESS_USER_TICKS));
        subject->system_used_ns =
            advance(&subject->ticks_ns, read_process_clock(pid, PROCESS_TICKS)) -
            subject->user_used_ns;
    }
    for (size_t i = 0; i < roster->threads.count; i++)
        if (roster->threads.items[i]->next_check_ns <= look.now_ns &&
            !roster->threads.items[i]->ended)
            look_at(&look, roster->threads.items[i]);
    roster_update(roster, look.now_ns);
    for (size_t i = roster->threads.count; i-- > 0 && !roster->threads.items[i]->checked_ns;)
        look_at(&look, roster->threads.items[i]);
    subject->host_stack = look.hosts == 1 ? look.host_stack : 0;
    return true;
}

void sweep_forget_stacks(struct subject *subject)
{
    for (size_t i = 0; i < subject->roster.threads.count; i++) {
        struct outside_thread *thread = subject->roster.threads.items[i];
        thread_news_end_block(subject, thread);
        thread->wait_stack = thread->last_stack = thread->on_cpu.stack = 0;
        thread->state = THREAD_RUNNING;
    }
    map_free(&subject->roster.waited_in);
    subject->host_stack = 0;
}
