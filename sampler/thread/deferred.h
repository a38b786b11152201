/* Holds back a pool thread's allocations for a sweep or a few. A job allocates as soon as it
 * starts, which is before any sweep has seen the line that waits for it. Empty when zeroed.
 *
 * Memory events are still applied in order: frees queue up behind, and an event with Python frames
 * ends the wait.
 *
 * Context: the sampler thread. */
#pragma once

#include "sampler/shared/events.h"

#define MAX_DEFERRED 512
#define MAX_DEFERRED_SWEEPS 5

struct deferred_event {
    /* A memory_event with no frames. */
    uint8_t event[sizeof(struct memory_event)];
    /* The line that was last seen waiting when it came, or 0. */
    uint32_t host;
};

struct deferred {
    struct deferred_event all[MAX_DEFERRED];
    size_t count;
    /* Those that have passed with the waiting line not yet known. */
    int sweeps;
};

struct sampler;

/* Applies the event to the holdings, now or later. EVENT_FREE needs only a slot and an address. */
void deferred_add(struct sampler *sampler, const struct memory_event *event);

void deferred_flush(struct sampler *sampler);
