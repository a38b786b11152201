/* Counts suspended greenlets by the stack that they wait on, for task_report.c.
 *
 * Context: the sampler thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct greenlet_count {
    /* Counts in a row that spoke against the layout. */
    int failures;
    /* A rough figure for how many were suspended at the last count. */
    int64_t estimate;
    bool told;
};

struct sampler;

/* Returns false to stop. */
typedef bool greenlet_counter(struct sampler *sampler, uint32_t stack);

/* False if it was stopped. */
bool greenlet_count(struct sampler *sampler, greenlet_counter *add);

/* Whether to count sooner than tasks alone would be. `debt_ns` is how long it will be until earlier
 * counts are within their share of a core. */
bool greenlet_count_is_due(struct sampler *sampler, int64_t debt_ns);
