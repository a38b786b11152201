/* Charges work on a GPU to the stack that launched it. Empty when zeroed.
 *
 * Context: the sampler thread. */
#pragma once

#include "sampler/shared/gpu_events.h"

#define LAUNCH_SETS 32768
#define LAUNCH_WAYS 8

struct launch {
    /* `stack` is 0 where there is none. */
    uint32_t correlation, stack, thread;
};

struct gpu_join {
    /* The latest launches, newest first in each set. One stays until it is pushed out, since
     * nothing says how many records a graph will bring. */
    struct launch launches[LAUNCH_SETS][LAUNCH_WAYS];
    struct {
        uint32_t depth;
        struct raw_frame frames[TRACE_MAX_DEPTH];
    } callers[MAX_CALLERS];
    uint32_t kernel_frames[1 << KERNEL_BITS];
    size_t name_bytes;
};

struct sampler;

/* Any of the four events. */
void join_apply(struct sampler *sampler, const void *event);
