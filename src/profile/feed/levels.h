/* For an excerpt: the memory that each stack of each process holds, and held at the peak. */
#pragma once

#include "base/map.h"
#include "profile/model/rss.h"
#include "profile/model/slice.h"

#define LEVEL_COUNT 9

struct level {
    uint32_t process, stack;
    /* As the current stream has them, and as far as the excerpt has them. */
    int64_t stated[LEVEL_COUNT], applied[LEVEL_COUNT];
    /* METRIC_AT_PEAK and the one after it: by the current stream, and at the excerpt's peak. */
    int64_t stated_at_peak[2], at_peak[2];
    /* The same for METRIC_GPU_AT_PEAK and the one after it. */
    int64_t stated_snapshots[2], snapshots[2];
    bool has_moved;
};

/* Empty when zeroed. */
struct levels {
    ARRAY(struct level) all;
    /* One more than an index, by process and stack. */
    struct map places;
    /* The indexes of those that have moved since the peak. */
    ARRAY(uint32_t) moved;
    /* The processes of which the current stream has stated snapshots of device memory. */
    struct map snapshotted;
    /* The sum of what is applied. */
    struct cost sum;
    struct rss_peak peak;
};

typedef void level_visitor(void *context, uint32_t process, struct delta_entry *entry);

void levels_free(struct levels *levels);

/* Takes in a stream's entry, and takes the metrics of the peak out of it. */
void levels_state(struct levels *levels, uint32_t process, struct delta_entry *entry, bool applied);

/* A new stream has stated nothing. */
void levels_restart(struct levels *levels);

/* What is applied stays in the excerpt for good, and is no longer followed. */
void levels_set_aside(struct levels *levels);

/* Visits the changes that bring what is applied to what is stated, or to nothing. */
void levels_apply(struct levels *levels, bool to_nothing, level_visitor *visit, void *context);

/* Makes the present, or the current stream's own peak, the peak if it is higher. */
void levels_see_high(struct levels *levels, int64_t time_ns);
void levels_see_stated_peak(struct levels *levels, const struct rss_peak *peak);

/* The current stream's snapshots of device memory replace those of the same processes. Others stay,
 * since a run that ran out of memory is likely to have been followed by another. */
void levels_keep_snapshots(struct levels *levels);

/* Visits what each held at the peak, and in the snapshots. */
void levels_visit_peak(const struct levels *levels, level_visitor *visit, void *context);
