#include "sampler/shared/timer.h"

#include <sys/syscall.h>

#include "base/clock.h"
#include "base/environment.h"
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

static bool is_young(const struct process *process, const struct thread *thread)
{
    bool low_rate = process->settings.rate_hz < RATE_DEFAULT_HZ;
    return thread->samples < (low_rate ? YOUNG_SAMPLES_AT_LOW_RATE : YOUNG_SAMPLES);
}

static bool create(const struct process *process, struct thread *thread)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TIMER_SIGNAL};
    event.sigev_value.sival_int = threads_index(&process->shared->threads, thread);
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

static void arm(const struct process *process, struct thread *thread)
{
    if (!process->signalling || thread->armed || thread->blocks_signal ||
        (thread->adopted && !thread->may_get_timer) || (!thread->timer && !create(process, thread)))
        return;
    /* What the thread used until now has been the sweep's to charge. */
    int64_t user = clock_read(os_thread_clock(thread->tid, OS_CLOCK_USER_TICKS));
    thread->grid_ns = thread->ticks_ns = clock_read(os_thread_clock(thread->tid, OS_CLOCK_TICKS));
    thread->system_ticks_ns = thread->ticks_ns - user;
    thread->period_ns = is_young(process, thread) ? EVERY_TICK_NS : process->settings.period_ns;
    set_period(thread, thread->period_ns);
    thread->armed = true;
    /* Another thread may have forbidden signals meanwhile. */
    if (!process->signalling)
        disarm(thread);
}

static void set_armed(const struct process *process, struct thread *thread, bool armed)
{
    if (armed)
        arm(process, thread);
    else
        disarm(thread);
}

void timer_allow(struct process *process, bool allowed)
{
    struct threads *threads = &process->shared->threads;
    process->signalling = allowed;
    for (int index = 0; index < threads->used; index++)
        if (threads->phases[index] == PHASE_LIVE)
            set_armed(process, &threads->all[index], allowed);
}

void timer_set_blocked(const struct process *process, struct thread *thread, bool blocked)
{
    thread->blocks_signal = blocked;
    set_armed(process, thread, !blocked);
}

void timer_count_sample(const struct process *process, struct thread *thread)
{
    thread->samples++;
    if (thread->period_ns != EVERY_TICK_NS || is_young(process, thread))
        return;
    thread->period_ns = process->settings.period_ns;
    thread->grid_ns = thread->ticks_ns;
    set_period(thread, thread->period_ns);
    if (!thread->armed)
        set_period(thread, 0);
}

bool timer_has_its_thread(const struct thread *thread)
{
    return thread->timer && real.syscall(SYS_timer_settime, thread->timer - 1, 0,
                                         &(struct itimerspec){0}, NULL) == 0;
}

void timer_remove(struct thread *thread)
{
    int timer = atomic_exchange(&thread->timer, 0);
    if (timer)
        real.syscall(SYS_timer_delete, timer - 1);
}
