/* Starting the sampler thread and asking things of it. Every wait for it is bounded.
 *
 * Context: program threads, unless a function says otherwise. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum request {
    /* Send what there is: the process may be about to exec. */
    REQUEST_FLUSH = 1 << 0,
    /* Send what there is, and that the process is ending. */
    REQUEST_EXIT = 1 << 1,
    /* Send what there is, and end the thread. */
    REQUEST_STOP = 1 << 2,
    /* Read the ring: it is filling, or something that its events point to is about to go. */
    REQUEST_DRAIN = 1 << 3,
};

struct control {
    /* Futex words: bits of enum request; then tickets handed out, and the last one served. */
    atomic_uint requests, tickets, served;
    /* The thread has yet to be joined; it has yet to end. */
    atomic_bool joinable, serving;
    pthread_t handle;
    atomic_int tid;
};

/* A thread of the agent's, with every signal blocked. Returns as pthread_create does. */
int control_create_thread(pthread_t *handle, void *(*routine)(void *), size_t stack_size);

/* Returns once the kernel no longer counts it; false if it will not end. */
bool control_join_thread(pthread_t handle, pid_t tid);

/* Returns once the thread has tried to connect. */
bool control_start(void);

/* Only the caller whose claim succeeds may end the thread. control_stop does both. */
bool control_claim(void);
bool control_join(void);
bool control_stop(void);

void control_request(enum request request);

/* Context: anywhere. */
void control_hurry(void);

/* Context: the sampler thread. Sleeps until a request or the deadline, and returns the requests. */
unsigned control_sleep(int64_t deadline_ns, unsigned *ticket);
void control_served(unsigned ticket);
