#include "sampler/shared/control.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "sampler/shared/futex.h"
#include "sampler/shared/real.h"
#include "sampler/shared/shared.h"
#include "sampler/thread/loop.h"

/* Long enough for a loaded machine to schedule the thread; it takes well under a millisecond. */
#define PATIENCE_NS (2 * NS_PER_S)
#define STACK_SIZE ((size_t)256 << 10)

static void await_ticket(struct control *control, unsigned ticket)
{
    int64_t deadline = clock_now() + PATIENCE_NS;
    for (unsigned served; (int)((served = control->served) - ticket) < 0 && clock_now() < deadline;)
        futex_wait(&control->served, served, deadline);
}

/* The thread inherits the mask, so no signal meant for the program can reach it. */
int control_create_thread(pthread_t *handle, void *(*routine)(void *), size_t stack_size)
{
    pthread_attr_t attributes;
    sigset_t all, before;
    pthread_attr_init(&attributes);
    if (stack_size)
        pthread_attr_setstacksize(&attributes, stack_size);
    sigfillset(&all);
    real.pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = real.pthread_create(handle, &attributes, routine, NULL);
    real.pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

bool control_start(void)
{
    struct control *control = &agent.shared->control;
    control->requests = 0;
    unsigned ticket = ++control->tickets;
    control->serving = true;
    rights_take_as_model();
    int error = control_create_thread(&control->handle, loop_run, STACK_SIZE);
    /* The program's thread-local data comes out of that size, and may not fit. */
    if (error == EINVAL)
        error = control_create_thread(&control->handle, loop_run, 0);
    if (error) {
        control->serving = false;
        return false;
    }
    control->joinable = true;
    await_ticket(control, ticket);
    return true;
}

void control_request(enum request request)
{
    struct control *control = &agent.shared->control;
    control->requests |= request;
    unsigned ticket = ++control->tickets;
    /* Again, in case the sampler took the request before there was a ticket for it. */
    control->requests |= request;
    futex_wake(&control->requests);
    if (control->serving)
        await_ticket(control, ticket);
}

bool control_join_thread(pthread_t handle, pid_t tid)
{
    struct timespec limit = clock_timespec(clock_read(CLOCK_REALTIME) + PATIENCE_NS);
    int cancellable;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
    int error = pthread_timedjoin_np(handle, NULL, &limit);
    pthread_setcancelstate(cancellable, NULL);
    if (error)
        return false;
    /* A joined thread stays in its group a little longer, which unshare would refuse. */
    int64_t deadline = clock_now() + PATIENCE_NS;
    while (real.syscall(SYS_tgkill, agent.pid, tid, 0) == 0 && clock_now() < deadline)
        sched_yield();
    sched_yield();
    return true;
}

bool control_claim(void)
{
    return atomic_exchange(&agent.shared->control.joinable, false);
}

bool control_join(void)
{
    struct control *control = &agent.shared->control;
    control_request(REQUEST_STOP);
    return control_join_thread(control->handle, control->tid);
}

bool control_stop(void)
{
    return control_claim() && control_join();
}

void control_hurry(void)
{
    atomic_uint *requests = &agent.shared->control.requests;
    if (!(*requests & REQUEST_DRAIN) && !agent.hands_off) {
        *requests |= REQUEST_DRAIN;
        futex_wake(requests);
    }
}

unsigned control_sleep(int64_t deadline_ns, unsigned *ticket)
{
    struct control *control = &agent.shared->control;
    futex_wait(&control->requests, 0, deadline_ns);
    *ticket = control->tickets;
    return atomic_exchange(&control->requests, 0);
}

void control_served(unsigned ticket)
{
    struct control *control = &agent.shared->control;
    if (atomic_exchange(&control->served, ticket) != ticket)
        futex_wake(&control->served);
}
