/* What part of a profile to look at, and the sums that every answer is made of. */
#pragma once

#include "base/clock.h"
#include "base/number.h"
#include "profile/model/cost.h"
#include "profile/model/profile.h"

#define WINDOW_RECENT_NS (10 * NS_PER_S)
#define THRESHOLD_DEFAULT_PERCENT 1.0

enum window {
    WINDOW_WHOLE_RUN,
    WINDOW_RECENT,
    /* The whole run, without a mark. */
    WINDOW_SINCE_MARK,
    /* From `from_ns` to `to_ns`: the past, or a paused screen. */
    WINDOW_RANGE,
};

struct query {
    enum window window;
    int64_t from_ns, to_ns;
    enum scope scope;
    /* 0 for all. A thread needs its process. Net memory belongs to no thread. */
    uint32_t process, thread;
    /* 0 for all; else only the stacks that have this label. */
    uint32_t label;
    /* A line on which tasks only await gets a row too. */
    bool awaiting;
    /* METRIC_GPU_LIVE is the change over the window, not what was held as it ended. */
    bool gpu_change;
    /* --cpu-percent-threshold. */
    double threshold_percent;
};

/* The whole run in the profile's own scope, with the default threshold. */
struct query query_default(const struct profile *profile);

/* Spends some memory, and some time as costs come in, to answer for long windows quickly. */
void query_keep_sums(struct profile *profile);

/* What an answer's figures are relative to. */
struct basis {
    /* The window, moved to the nearest borders that the history has. */
    int64_t from_ns, to_ns;
    /* Bits of enum measured. */
    unsigned measured;
    /* Of all that is in view. */
    struct cost total;
    /* In a table: the most CPU time that one row has. */
    int64_t top_cpu_ns;
};

static inline double basis_seconds(const struct basis *basis)
{
    return (double)(basis->to_ns - basis->from_ns) / (double)NS_PER_S;
}

/* Per second of the window; 0 for an empty one. */
static inline double basis_rate(const struct basis *basis, int64_t amount)
{
    return basis->to_ns > basis->from_ns ? (double)amount / basis_seconds(basis) : 0;
}

/* As in top: 100 is one core. */
static inline double basis_percent(const struct basis *basis, int64_t time_ns)
{
    return 100 * basis_rate(basis, time_ns) / (double)NS_PER_S;
}

#define TREND_MAX_POINTS 240

/* The window in `count` equal steps, oldest first. */
struct trend {
    size_t count;
    /* In percent of a core. */
    float cpu[TREND_MAX_POINTS], wait[TREND_MAX_POINTS];
    /* Bytes at the end of each step: for a row, the change since the window began. */
    float memory[TREND_MAX_POINTS];
    /* The same on devices; only for a row. */
    float gpu_memory[TREND_MAX_POINTS];
};
