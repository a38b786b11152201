/* Puts finished work in order of time, and charges each moment since the first as idle or busy to
 * where the launching thread then was. Empty when zeroed.
 *
 * Context: the sampler thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_WAITING_WORK 32768

struct device_work {
    int64_t start_ns, end_ns;
    /* Of its launch. */
    uint32_t trail, host;
};

struct gpu_idle {
    /* Work that the charging has not reached: a heap, with the earliest first. */
    struct device_work waiting[MAX_WAITING_WORK];
    size_t count;
    int64_t newest_start_ns;
    /* What one launch has lately cost the program. */
    int64_t launch_cost_ns;

    /* All is charged up to here, which is in this window. 0 before any work. */
    int64_t charged_ns;
    uint32_t window;
    /* As of then: the end of all work that had started, and the trail of the latest. */
    int64_t busy_until_ns;
    uint32_t trail;
    /* What tracing has cost since the last gap, and so has added to the next. */
    int64_t delay_ns;
};

struct sampler;

void gpu_idle_add(struct sampler *sampler, struct device_work work);

/* Charges as far as all records can be taken to have come. `awaited_ns` is the time of the oldest
 * launch that has had none, or the present. */
void gpu_idle_advance(struct sampler *sampler, int64_t awaited_ns, int64_t now_ns);
