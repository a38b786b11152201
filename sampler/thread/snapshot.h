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
};

/* The thread's state if it has Python frames, otherwise 0. */
uintptr_t snapshot_thread_state(struct sampler *sampler, int index, int64_t now_ns);

/* Call straight after that. False if the frames were caught changing. */
bool snapshot_read(struct sampler *sampler, int index, uintptr_t thread_state,
                   struct snapshot *snapshot);
