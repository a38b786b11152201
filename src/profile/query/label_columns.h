/* The columns of labels, which the screen and the reports share.
 *
 * Their times are amounts, not shares of a core: a label is looked at for how long it took. */
#pragma once

#include "profile/query/columns.h"

enum label_column_id {
    LABEL_TIME,
    LABEL_CPU,
    LABEL_WAIT,
    LABEL_AWAIT,
    LABEL_GPU,
    LABEL_RESIDENT,
    LABEL_NET,
    LABEL_ALLOC,
    LABEL_CALLS,
    LABEL_PER_CALL,
    LABEL_COLUMN_COUNT
};

struct label_column {
    const char *title, *help;
    int width;
    /* When room is short, columns with higher numbers go first. */
    int drop_order;
    /* The bit of enum measured that it needs. */
    unsigned needs;
    enum column_hue hue;
    /* It is shown even when no row has a figure. */
    bool expected;
    /* Its figure rests on the calls, and is an estimate if they are. */
    bool of_calls;
    /* Also its sort key. */
    double (*value)(const struct cost *cost);
    struct cell (*format)(double value);
};

const struct label_column *label_column_get(enum label_column_id id);

/* Blank when it is too small to matter or not known, "-" when it is not measured, and with a "~"
 * when it is an estimate. */
struct cell label_column_cell(enum label_column_id id, const struct cost *cost, unsigned measured);

/* Sets of columns are bits, by enum label_column_id. These have a figure for that cost. */
unsigned label_columns_filled(const struct cost *cost, unsigned measured);

/* Those worth showing that fit in `room`, with a space each, beside names of `name_width`. */
unsigned label_columns_fit(unsigned filled, enum label_column_id order, int room, int name_width);

static inline int64_t label_time(const struct cost *cost)
{
    return number_add(cost_wall(cost), cost->values[METRIC_TASK_WAIT]);
}

/* Where more calls than this were seen only once, too many others were never seen. */
#define LABEL_MOST_SEEN_ONCE 0.1

/* 0 when they are not known. */
static inline double label_calls(const struct cost *cost)
{
    double seen = (double)cost->values[METRIC_CALLS_SEEN];
    double seen_once = seen - (double)cost->values[METRIC_CALLS_SEEN_AGAIN];
    return seen_once > LABEL_MOST_SEEN_ONCE * seen ? 0 : (double)cost->values[METRIC_CALLS] + seen;
}

static inline bool label_calls_are_estimated(const struct cost *cost)
{
    return cost->values[METRIC_CALLS_SEEN] != 0;
}

/* In nanoseconds; 0 when there is not one whole call to divide by. */
static inline double label_time_per_call(const struct cost *cost)
{
    return label_calls(cost) >= 1 ? (double)label_time(cost) / label_calls(cost) : 0;
}
