/* Judges whether one series of live bytes is a leak. */
#pragma once

#include "base/clock.h"
#include "profile/model/leak_findings.h"

/* No shorter series is a leak. */
#define GROWTH_SHORTEST_NS (3300 * NS_PER_MS)

/* All run from the start of the series. */
struct growth_point {
    double bytes, born, freed;
};

/* `points[i]` holds from `times_ns[i]` on. The first is the start of the run. A series that has
 * `ended` is judged on less, since no more will come. Leaves `line_id` 0. */
struct leak growth_judge(const struct growth_point *points, const int64_t *times_ns, size_t count,
                         bool ended);
