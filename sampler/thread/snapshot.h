/* Reads another thread's frames from the sampler thread.
 *
 * Context: the sampler thread. */
#pragma once

#include "sampler/shared/trace.h"

struct sampler;

struct snapshot {
    struct py_reader *reader;
    uintptr_t thread_state;
    /* Its depth is 0 if the thread has no Python frames. */
    struct trace trace;
    /* The first attempt caught them changing, so the thread is running. */
    bool has_moved;
    /* It failed because the thread lost the CPU between a generator and its caller. */
    bool is_adrift;
};

/* The thread's state if it has Python frames, otherwise 0. */
uintptr_t snapshot_thread_state(struct sampler *sampler, int index, int64_t now_ns);

/* Call straight after that. False if the frames were caught changing at every attempt. Code that it
 * has just met arrives through the ring, so drain that before the trace is resolved. */
bool snapshot_walk(struct sampler *sampler, int index, uintptr_t thread_state,
                   struct snapshot *snapshot);

/* The walk, and the drain. */
bool snapshot_read(struct sampler *sampler, int index, uintptr_t thread_state,
                   struct snapshot *snapshot);
