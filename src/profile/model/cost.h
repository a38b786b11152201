/* An amount of each metric. */
#pragma once

#include "base/number.h"
#include "wire/metric.h"

struct cost {
    /* METRIC_LIVE is the change over the window; see METRICS_LEVELS for resident bytes. */
    int64_t values[METRIC_COUNT];
};

static inline int64_t cost_cpu(const struct cost *cost)
{
    return number_add(number_add(cost->values[METRIC_PYTHON], cost->values[METRIC_NATIVE]),
                      cost->values[METRIC_SYSTEM]);
}

static inline int64_t cost_wait(const struct cost *cost)
{
    int64_t sum = 0;
    for (int metric = METRIC_WAIT_IO; metric <= METRIC_WAIT_RUNNABLE; metric++)
        number_grow(&sum, cost->values[metric]);
    return sum;
}

static inline int64_t cost_wall(const struct cost *cost)
{
    return number_add(cost_cpu(cost), cost_wait(cost));
}

static inline void cost_add(struct cost *sum, const struct cost *cost)
{
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        number_grow(&sum->values[metric], cost->values[metric]);
}
