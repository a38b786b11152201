/* Reads a stretch of time out of recordings, which may be several, one after another.
 *
 * Of what came before the stretch only the memory that was still held counts. It goes into a
 * baseline: a first slice of next to no length. Peaks are those of the stretch. */
#pragma once

#include "base/calendar.h"
#include "base/map.h"
#include "profile/feed/feed.h"

struct excerpt;
struct history;

#define EXCERPT_ALL_TIME ((struct calendar_span){0, INT64_MAX / 2})

struct excerpt_plan {
    struct calendar_span span;
    /* Where the recordings end, if that is known. */
    int64_t end_ns;
    /* Intervals are joined until they are this long. */
    int64_t step_ns;
    /* NULL to fill a new profile. Otherwise only the costs are read, into this history, with the
     * ids of a profile that has read the same recordings. */
    struct history *history;
};

struct excerpt *excerpt_new(struct profile *profile, const struct excerpt_plan *plan);

/* Has the feed's records go through the excerpt, until excerpt_end_stream. `ends` has the calendar
 * time at which each of the stream's processes ended, or is NULL. */
void excerpt_begin_stream(struct excerpt *excerpt, struct feed *feed, const struct map *ends);
void excerpt_end_stream(struct excerpt *excerpt);

/* The stream goes on from an earlier one, and restates the memory held at that time of its own. */
void excerpt_see_baseline(struct excerpt *excerpt, uint64_t time_ns);

/* Frees it. False if nothing was recorded in the stretch. */
bool excerpt_finish(struct excerpt *excerpt);
