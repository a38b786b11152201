#include "sampler/shared/control.h"

#include "base/clock.h"
#include "sampler/shared/futex.h"

void control_await(struct control *control, unsigned ticket)
{
    int64_t deadline = clock_now() + CONTROL_PATIENCE_NS;
    for (unsigned served; (int)((served = control->served) - ticket) < 0 && clock_now() < deadline;)
        futex_wait(&control->served, served, deadline);
}

void control_request(struct control *control, enum request request)
{
    control->requests |= request;
    unsigned ticket = ++control->tickets;
    /* Again, in case the sampler took the request before there was a ticket for it. */
    control->requests |= request;
    futex_wake(&control->requests);
    if (control->serving)
        control_await(control, ticket);
}

void control_request_drain(struct control *control)
{
    atomic_uint *requests = &control->requests;
    if (!(*requests & REQUEST_DRAIN)) {
        *requests |= REQUEST_DRAIN;
        futex_wake(requests);
    }
}

unsigned control_sleep(struct control *control, int64_t deadline_ns, unsigned *ticket)
{
    futex_wait(&control->requests, 0, deadline_ns);
    *ticket = control->tickets;
    return atomic_exchange(&control->requests, 0);
}

void control_served(struct control *control, unsigned ticket)
{
    if (atomic_exchange(&control->served, ticket) != ticket)
        futex_wake(&control->served);
}
