/* Finds the stack of each call that concerns the GPU, and charges finished work to its launch.
 * Empty when zeroed.
 *
 * Context: the sampler thread. */
#pragma once

#include "sampler/shared/gpu_events.h"
#include "sampler/thread/gpu_spread.h"
#include "sampler/thread/gpu_trail.h"
#include "sampler/thread/gpu_windows.h"
#include "sampler/thread/stacks.h"

#define LAUNCH_SETS 32768
#define LAUNCH_WAYS 8
#define MAX_AWAITED 8192

struct launch {
    uint32_t correlation;
    uint32_t thread : 32 - STRETCH_BITS;
    uint32_t stretch : STRETCH_BITS;
    /* 0 where there is none. */
    uint32_t stack : STACK_BITS;
    /* The low bits of its window's number. */
    uint32_t window : WINDOW_BITS;
    uint32_t trail : TRAIL_BITS;
    /* It came before its window closed. */
    uint32_t counts : 1;
    uint32_t has_record : 1;
};

struct gpu_join {
    /* The latest launches, newest first in each set. One stays until it is pushed out, since
     * nothing says how many records a graph will bring. */
    struct launch launches[LAUNCH_SETS][LAUNCH_WAYS];
    /* Those that count, by number, from the oldest that may have had no record. */
    struct {
        uint32_t correlation;
        int64_t time_ns;
    } awaited[MAX_AWAITED];
    uint64_t first_awaited, awaited_count;
    struct {
        uint32_t depth;
        struct raw_frame frames[TRACE_MAX_DEPTH];
    } callers[MAX_CALLERS];
    struct gpu_spread spread;
    uint32_t kernel_frames[1 << KERNEL_BITS];
    size_t name_bytes;
};

struct sampler;

/* Any of gpu_events.h. */
void join_apply(struct sampler *sampler, const void *event);

/* Before a report: charges what has had to wait. */
void join_settle(struct sampler *sampler, int64_t now_ns, bool is_last);

/* Follows the launching threads while launches are traced. Returns when to call again. */
int64_t join_follow(struct sampler *sampler, int64_t now_ns);

/* Every stack that the GPU's tables hold from one event to the next. */
void join_each_stack(struct sampler *sampler,
                     void (*visit)(void *context, uint32_t stack, bool has_time), void *context);
