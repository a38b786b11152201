/* What the two halves of an excerpt share: excerpt.c takes the costs, and excerpt_records.c chooses
 * among the other records. */
#pragma once

#include "profile/feed/excerpt.h"
#include "profile/feed/feed_state.h"
#include "profile/feed/levels.h"
#include "profile/model/slice_sums.h"

struct interval {
    int64_t start_ns, end_ns;
};

struct excerpt_stream {
    struct feed *feed;
    const struct map *ends;
    /* On the stream's own clock; 0 if it has none. */
    uint64_t baseline_ns;
    /* It has reached the stretch, and has left it. */
    bool entered, left;
    /* Some of its run before the stretch is left out, so the peaks that it states may be too. */
    bool is_partial;
    struct rss_peak peak;
};

struct excerpt {
    struct profile *profile;
    struct excerpt_plan plan;
    struct history *history;
    struct excerpt_stream stream;
    /* Of the last stream that had something in the stretch. */
    bool was_partial;

    /* What has been read; and the part of that in `sums`, and the latest interval. */
    bool started;
    struct interval all, step, latest;
    struct slice_sums sums;
    struct levels levels;
    struct ledger_batch batch;
    ARRAY(struct interval) gaps;
    /* Up to when each process has been read; and whether two streams have shared a time. */
    struct map covered;
    bool has_overlap;

    /* The latest, with a command of its own. */
    struct record_run run;
    bool has_run;
};

/* The plan's span on the profile's clock. */
static inline struct interval excerpt_wanted(const struct excerpt *excerpt)
{
    int64_t offset_ns = excerpt->profile->calendar_offset_ns;
    return (struct interval){excerpt->plan.span.from_ns - offset_ns,
                             excerpt->plan.span.to_ns - offset_ns};
}

bool excerpt_take_delta(struct excerpt *excerpt, const struct record_delta *delta,
                        struct error *error);

/* What still lasted is over, unless the next stream says otherwise. */
void excerpt_end_findings(struct excerpt *excerpt);

/* Completes a new profile whose costs are all in. */
void excerpt_conclude(struct excerpt *excerpt);
