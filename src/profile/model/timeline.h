/* The profile's clock, and the open slice that costs are added to until it is sealed. */
#pragma once

#include "profile/model/history.h"

#define TIMELINE_GRAIN_NS (250 * NS_PER_MS)

/* Costs of this interval come next. They share a slice with those of about the same time, unless
 * the interval is `exact`: one that a collector has already made. */
void timeline_enter(struct profile *profile, int64_t start_ns, int64_t end_ns, bool exact);

/* Begins the run with a history that has been filled directly. */
void timeline_cover(struct profile *profile, int64_t start_ns, int64_t end_ns);

/* Moves the present forward, if the run has begun. */
void timeline_reach(struct profile *profile, int64_t time_ns);

/* Ids are the profile's. Live bytes must go through the ledger instead. */
void timeline_add(struct profile *profile, uint32_t process, const struct delta_entry *entry);

/* Hands the open slice to the history and to every encoder. */
void timeline_seal(struct profile *profile);
