/* Sealed slices in order of time, kept within bounds by merging: the older, the wider. */
#pragma once

#include "profile/model/slice.h"

/* The length of a slice that restates the memory that is held as a part of a run begins. */
#define HISTORY_BASELINE_NS NS_PER_US

/* Empty when zeroed. */
struct history {
    ARRAY(struct slice *) slices;
    size_t bytes;
};

/* Takes a reference of its own. */
void history_add(struct history *history, const struct profile *profile, struct slice *slice);

/* Hands over the oldest slice with its reference; NULL when there is none. */
struct slice *history_take(struct history *history);

/* Merges all of it into one slice. */
void history_collapse(struct history *history, const struct profile *profile, enum folding folding);
void history_free(struct history *history);
