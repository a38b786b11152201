#include "sampler/program/core/agent_thread.h"

#include "base/clock.h"
#include "sampler/shared/control.h"
#include "sampler/shared/real.h"

/* The thread inherits the mask, so no signal meant for the program can reach it. */
int agent_thread_create(pthread_t *handle, void *(*routine)(void *), void *argument,
                        size_t stack_size)
{
    pthread_attr_t attributes;
    sigset_t all, before;
    pthread_attr_init(&attributes);
    if (stack_size)
        pthread_attr_setstacksize(&attributes, stack_size);
    sigfillset(&all);
    real.pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = real.pthread_create(handle, &attributes, routine, argument);
    real.pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

bool agent_thread_join(pthread_t handle, pid_t pid, pid_t tid)
{
    struct timespec limit = clock_timespec(clock_read(CLOCK_REALTIME) + CONTROL_PATIENCE_NS);
    int cancellable;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
    int error = pthread_timedjoin_np(handle, NULL, &limit);
    pthread_setcancelstate(cancellable, NULL);
    if (error)
        return false;
    /* A joined thread stays in its group a little longer, which unshare would refuse. */
    int64_t deadline = clock_now() + CONTROL_PATIENCE_NS;
    while (real.syscall(SYS_tgkill, pid, tid, 0) == 0 && clock_now() < deadline)
        sched_yield();
    sched_yield();
    return true;
}
