/* The cost of each label, with all that runs under it. */
#pragma once

#include "profile/query/table.h"

enum label_order {
    /* CPU time, waiting and awaiting together. */
    LABELS_BY_TIME,
    LABELS_BY_CPU,
    LABELS_BY_MEMORY,
    LABELS_BY_CALL,
};

struct label_row {
    uint32_t id;
    struct label_name label;
    /* Labels of one kind that run under each other form a tree. NULL at its top. */
    const struct label_row *parent;
    uint32_t depth;
    struct cost cost;
};

/* The rows of one kind, each before its children. */
struct label_section {
    const char *kind;
    struct label_row **rows;
    size_t count;
};

/* A snapshot, empty when zeroed. */
struct label_table {
    struct basis basis;
    /* What a user asks about first comes first: endpoints, jobs and tests. Imports are last. */
    ARRAY(struct label_section) sections;
    /* The rows of all sections. */
    struct label_row **rows;
    size_t count;
    struct label_row *storage;
};

/* Replaces what `table` held. Narrowed to a label, it has that one and those inside it. */
void labels_query(struct label_table *table, const struct profile *profile,
                  const struct query *query, enum label_order order);
void labels_table_free(struct label_table *table);

static inline int64_t label_time(const struct cost *cost)
{
    return number_add(cost_wall(cost), cost->values[METRIC_TASK_WAIT]);
}

/* 0 when they are not known. */
static inline double label_calls(const struct cost *cost)
{
    return (double)cost->values[METRIC_CALLS] +
           (double)cost->values[METRIC_ESTIMATED_MILLICALLS] / 1000;
}

static inline bool label_calls_are_estimated(const struct cost *cost)
{
    return cost->values[METRIC_ESTIMATED_MILLICALLS] != 0;
}

/* In nanoseconds; 0 when there is not one whole call to divide by. */
static inline double label_time_per_call(const struct cost *cost)
{
    return label_calls(cost) >= 1 ? (double)label_time(cost) / label_calls(cost) : 0;
}
