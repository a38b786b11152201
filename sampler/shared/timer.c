#include "sampler/shared/timer.h"

#include <sys/syscall.h>

#include "base/clock.h"
#include "base/environment.h"
#include "sampler/program/cpu/sample.h"
#include "sampler/shared/real.h"
#include "sampler/shared/shared.h"

/* A young thread is sampled at every scheduler tick, so that short threads and short programs get
 * figures to go by. This is shorter than any kernel's tick. */
#define EVERY_TICK_NS (500 * NS_PER_US)
#define YOUNG_SAMPLES 2000
#define YOUNG_SAMPLES_AT_LOW_RATE 2

static void set_period(struct thread *thread, int64_t period_ns)
{
    struct itimerspec setting = {clock_timespec(period_ns), clock_timespec(period_ns)};
    if (thread->timer)
        real.syscall(SYS_timer_settime, thread->timer - 1, 0, &setting, NULL);
}

static bool is_young(const struct thread *thread)
{
    bool low_rate = agent.settings.rate_hz < RATE_DEFAULT_HZ;
    return thread->samples < (low_rate ? YOUNG_SAMPLES_AT_LOW_RATE : YOUNG_SAMPLES);
}

static bool create(struct thread *thread)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TIMER_SIGNAL};
    event._sigev_un._tid = thread->tid;
    int id;
    if (real.syscall(SYS_timer_create, os_thread_clock(thread->tid, OS_CLOCK_TICKS), &event, &id))
        return false;
    thread->timer = id + 1;
    return true;
}

static void disarm(struct thread *thread)
{
    if (atomic_exchange(&thread->armed, false))
        set_period(thread, 0);
}

static void arm(struct thread *thread)
{
    if (!agent.signalling || thread->armed || thread->blocks_signal || thread->adopted ||
        (!thread->timer && !create(thread)))
        return;
    /* What the thread used until now has been the sweep's to charge. */
    int64_t user = clock_read(os_thread_clock(thread->tid, OS_CLOCK_USER_TICKS));
    thread->grid_ns = thread->ticks_ns = clock_read(os_thread_clock(thread->tid, OS_CLOCK_TICKS));
    thread->system_ticks_ns = thread->ticks_ns - user;
    thread->period_ns = is_young(thread) ? EVERY_TICK_NS : agent.settings.period_ns;
    set_period(thread, thread->period_ns);
    thread->armed = true;
    /* Another thread may have forbidden signals meanwhile. */
    if (!agent.signalling)
        disarm(thread);
}

bool timer_is_own_action(const struct sigaction *action)
{
    return action->sa_sigaction == handler_on_timer;
}

void timer_claim_signal(void)
{
    struct sigaction ours = {.sa_sigaction = handler_on_timer,
                             .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    /* No handler of the program's may run, and perhaps jump away, while an event is half written.
     */
    sigfillset(&ours.sa_mask);
    agent.owns_signal = real.sigaction(TIMER_SIGNAL, NULL, &agent.program_action) == 0 &&
                        agent.program_action.sa_handler == SIG_DFL &&
                        real.sigaction(TIMER_SIGNAL, &ours, NULL) == 0;
    timer_allow(agent.owns_signal);
}

void timer_allow(bool allowed)
{
    struct threads *threads = &agent.shared->threads;
    agent.signalling = allowed;
    for (int index = 0; index < threads->used; index++)
        if (threads->phases[index] == PHASE_LIVE)
            (allowed ? arm : disarm)(&threads->all[index]);
}

void timer_set_blocked(struct thread *thread, bool blocked)
{
    thread->blocks_signal = blocked;
    (blocked ? disarm : arm)(thread);
}

void timer_count_sample(struct thread *thread)
{
    thread->samples++;
    if (thread->period_ns != EVERY_TICK_NS || is_young(thread))
        return;
    thread->period_ns = agent.settings.period_ns;
    thread->grid_ns = thread->ticks_ns;
    set_period(thread, thread->period_ns);
    if (!thread->armed)
        set_period(thread, 0);
}

void timer_delete_own(struct thread *thread)
{
    int timer = atomic_exchange(&thread->timer, 0);
    if (timer)
        real.syscall(SYS_timer_delete, timer - 1);
}
