/* How program threads ask things of the sampler thread. Every wait for it is bounded.
 *
 * Context: program threads, unless a function says otherwise. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

/* Long enough for a loaded machine to schedule the thread; it takes well under a millisecond. */
#define CONTROL_PATIENCE_NS (2 * NS_PER_S)

enum request {
    /* Send what there is: the process may be about to exec. */
    REQUEST_FLUSH = 1 << 0,
    /* Send what there is, and that the process is ending. */
    REQUEST_EXIT = 1 << 1,
    /* Send what there is, and end the thread. */
    REQUEST_STOP = 1 << 2,
    /* Read the ring: it is filling, or something that its events point to is about to go. */
    REQUEST_DRAIN = 1 << 3,
    /* Look at what is resident: the interpreter is about to free it all. */
    REQUEST_LOOK = 1 << 4,
};

struct control {
    /* Futex words: bits of enum request; then tickets handed out, and the last one served. */
    atomic_uint requests, tickets, served;
    /* The thread has yet to be joined; it has yet to end. */
    atomic_bool joinable, serving;
    pthread_t handle;
    atomic_int tid;
};

/* Waits until the sampler has served this ticket. */
void control_await(struct control *control, unsigned ticket);

void control_request(struct control *control, enum request request);

/* Context: anywhere. */
void control_request_drain(struct control *control);

/* Context: the sampler thread. Sleeps until a request or the deadline, and returns the requests. */
unsigned control_sleep(struct control *control, int64_t deadline_ns, unsigned *ticket);
void control_served(struct control *control, unsigned ticket);
