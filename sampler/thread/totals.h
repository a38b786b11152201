/* Costs that have not been sent yet, by stack and thread. Empty when zeroed.
 *
 * Context: the sampler thread. While the collector is slow or away they go on adding up here, in
 * bounded memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "wire/metric.h"

#define MAX_TOTALS 12288

enum held_place {
    HELD_ON_HOST,
    HELD_ON_GPU,
    HELD_PLACE_COUNT
};

struct total {
    uint32_t stack, thread;
    /* What it held at the peak is up to date if this is the number of the latest. */
    uint32_t peaks[HELD_PLACE_COUNT], way;
    int64_t values[METRIC_COUNT];
};

struct totals {
    struct total all[MAX_TOTALS];
    uint16_t index[32768];
    size_t count;
    /* The count at which to try again to send them early. */
    size_t next_try;
    /* The process's live bytes since the interval began, their highest, and its number. */
    struct held_bytes {
        int64_t live, highest;
        uint32_t peak;
    } held[HELD_PLACE_COUNT];
    int64_t since_ns;
};

struct sampler;

/* The metrics to add to. Valid until the next call. */
int64_t *totals_at(struct sampler *sampler, uint32_t stack, uint32_t thread);

/* The same for THREAD_NONE, after changing the bytes that the stack holds. */
int64_t *totals_hold(struct sampler *sampler, uint32_t stack, int64_t bytes);
int64_t *totals_hold_on_gpu(struct sampler *sampler, uint32_t stack, int64_t bytes);

/* And after changing its resident bytes. */
int64_t *totals_reside(struct sampler *sampler, uint32_t stack, int64_t bytes);

/* The stack to charge an allocation to. It is a shorter one when the room is needed for time. */
uint32_t totals_memory_stack(struct sampler *sampler, uint32_t stack);

void totals_forget_live(struct totals *totals);

/* Sends them as deltas. False if some must wait for room. */
bool totals_send(struct sampler *sampler, int64_t now_ns);

/* Sends them if there are many, and waits until the deadline, if any, for the collector to read. */
void totals_make_room(struct sampler *sampler, int64_t deadline_ns);
