/* The figures of the header. */
#pragma once

#include "profile/model/rss.h"
#include "profile/query/query.h"

struct summary {
    /* Its total has the CPU split, METRIC_GIL_HELD, METRIC_COPY and METRIC_OVERHEAD. */
    struct basis basis;
    /* Of the window. Its memory is as `memory_bytes`, not a change. */
    struct trend trend;
    /* As the window ended: the resident size; or the live bytes, if only those are known by line.
     */
    int64_t memory_bytes;
    bool memory_is_rss;
    /* As the window ended. Only the total is known without MEASURED_RESIDENT. */
    struct rss_parts rss;
    /* As the window ended, and the highest since the run began. */
    int64_t live_bytes, live_peak_bytes;
    /* The highest that device memory has been since the run began. */
    int64_t gpu_peak_bytes;
    /* With STATUS_GPU_SCALED: the least share of the time that a process traced, from 0 to 1. */
    double gpu_traced_share;
    /* Of the cgroup, if all processes in view are under the same one; else 0. */
    int64_t limit_bytes;
    /* Of `memory_bytes`: the highest since the run began, and the slope over the window. */
    int64_t peak_bytes;
    double growth_bytes_per_s;
    /* How long the program had run when the profile began. */
    int64_t age_ns;
    /* Alive now; or, when nothing is, all that there were. */
    size_t processes, threads;
    /* Since the run began. */
    uint64_t samples, dropped_samples;
    /* Bits of enum status_flag, of any process. */
    unsigned flags;
    /* The lowest of any process; 0 when unknown. */
    unsigned rate_hz;
    /* The first process's version; "" before there is one. */
    const char *python;
};

void summary_query(struct summary *summary, const struct profile *profile,
                   const struct query *query, size_t trend_points);
