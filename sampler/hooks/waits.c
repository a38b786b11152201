/* Has each thread note which of the interpreter's own waits it is in. That stands in for /proc
 * where it does not say: under gVisor, in a sandbox, and after a change of user. */
#include "sampler/hooks/table.h"
#include "sampler/program/core/local.h"
#include "sampler/shared/threads.h"

static void note(enum thread_state wait)
{
    if (local.thread)
        atomic_store_explicit(&local.thread->noted_wait, wait, memory_order_relaxed);
}

#define NOTING(wait, call)                                                                         \
    ({                                                                                             \
        note(wait);                                                                                \
        int result = call;                                                                         \
        note(THREAD_RUNNING);                                                                      \
        result;                                                                                    \
    })

/* The interpreter has no condition variable but the GIL's. */
int hook_pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    return NOTING(THREAD_WAIT_GIL, real.pthread_cond_wait(condition, mutex));
}

int hook_pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                const struct timespec *limit)
{
    return NOTING(THREAD_WAIT_GIL, real.pthread_cond_timedwait(condition, mutex, limit));
}

int hook_pthread_join(pthread_t thread, void **value)
{
    return NOTING(THREAD_WAIT_LOCK, real.pthread_join(thread, value));
}

int hook_sem_wait(sem_t *semaphore)
{
    return NOTING(THREAD_WAIT_LOCK, real.sem_wait(semaphore));
}

int hook_sem_timedwait(sem_t *semaphore, const struct timespec *limit)
{
    return NOTING(THREAD_WAIT_LOCK, real.sem_timedwait(semaphore, limit));
}

int hook_sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *limit)
{
    return NOTING(THREAD_WAIT_LOCK, real.sem_clockwait(semaphore, clock, limit));
}

int hook_clock_nanosleep(clockid_t clock, int flags, const struct timespec *limit,
                         struct timespec *left)
{
    return NOTING(THREAD_WAIT_SLEEP, real.clock_nanosleep(clock, flags, limit, left));
}

int hook_pause(void)
{
    return NOTING(THREAD_WAIT_SLEEP, real.pause());
}

int hook_sigwait(const sigset_t *set, int *number)
{
    return NOTING(THREAD_WAIT_SLEEP, real.sigwait(set, number));
}

int hook_select(int count, fd_set *reads, fd_set *writes, fd_set *errors, struct timeval *limit)
{
    return NOTING(count ? THREAD_WAIT_IO : THREAD_WAIT_SLEEP,
                  real.select(count, reads, writes, errors, limit));
}
