/* Judges whether one series of live bytes is a leak. */
#pragma once

#include "base/clock.h"
#include "profile/model/cost.h"
#include "profile/model/leak_findings.h"

/* No shorter series is a leak. */
#define GROWTH_SHORTEST_NS (3300 * NS_PER_MS)

/* All run from the start of the series. */
struct growth_point {
    double bytes, born, freed;
};

/* Adds a cost's live bytes and blocks: the host's, or those of devices. */
static inline void growth_add_cost(struct growth_point *point, const struct cost *cost, bool on_gpu)
{
    point->bytes += (double)cost->values[on_gpu ? METRIC_GPU_LIVE : METRIC_LIVE];
    point->born += (double)cost->values[on_gpu ? METRIC_GPU_BLOCKS_BORN : METRIC_BLOCKS_BORN];
    point->freed += (double)cost->values[on_gpu ? METRIC_GPU_BLOCKS_FREED : METRIC_BLOCKS_FREED];
}

/* `points[i]` holds from `times_ns[i]` on. The first is the start of the run. A series that has
 * `ended` is judged on less, since no more will come. Leaves its line and kind 0. */
struct leak growth_judge(const struct growth_point *points, const int64_t *times_ns, size_t count,
                         bool ended);
