/* Live, resident and device bytes by process and stack, and by line in each scope, with their
 * peaks. */
#pragma once

#include "profile/model/code.h"
#include "profile/model/processes.h"

/* The change in bytes of that kind. */
static inline enum metric ledger_metric(enum ledger_kind kind)
{
    return kind == LEDGER_LIVE  ? METRIC_LIVE
           : kind == LEDGER_GPU ? METRIC_GPU_LIVE
                                : METRIC_RESIDENT;
}

/* For LEDGER_LIVE and LEDGER_GPU, what METRIC_LIVE or one of the four after it is for the host. */
static inline enum metric ledger_metric_like(enum ledger_kind kind, enum metric metric)
{
    return ledger_metric(kind) + (metric - METRIC_LIVE);
}

/* What one stack's bytes did during an agent's interval. */
struct ledger_move {
    uint32_t stack, key;
    int64_t change, at_peak;
    /* From their start, they fell by no more than `dip` and rose at least to `rise`. */
    int64_t dip, rise;
};

/* An interval may come in several records, and only the whole of it shows a peak. */
struct ledger_batch {
    ARRAY(struct ledger_move) moves[LEDGER_KIND_COUNT];
    /* Whose the moves of device memory are. */
    uint32_t gpu_process;
    /* Stacks whose bytes rose, as told by a collector. */
    ARRAY(uint32_t) risen[LEDGER_KIND_COUNT];
};

/* Adds an agent's entry, whose ids are the profile's, to the history. */
void ledger_charge(struct profile *profile, struct member *member, struct delta_entry *entry,
                   struct ledger_batch *batch);

/* The same for a collector's entry; that collector releases bytes and states peaks itself.
 * `batch` may be NULL. */
void ledger_relay(struct profile *profile, uint32_t process, struct delta_entry *entry,
                  struct ledger_batch *batch);

/* The same, for an entry that the caller puts into the history itself. */
void ledger_follow(struct profile *profile, struct delta_entry *entry, struct ledger_batch *batch);

/* Raises the peaks to what the batch proves, and empties it. */
void ledger_settle(struct profile *profile, struct ledger_batch *batch);

void ledger_free_batch(struct ledger_batch *batch);

/* Line 0 stands for all lines together. */
void ledger_raise_peak(struct profile *profile, enum ledger_kind kind, enum scope scope,
                       uint32_t line_id, int64_t bytes);

bool ledger_holds_memory(const struct member *member);

/* Frees all that a process holds, and its resident size. */
void ledger_release(struct profile *profile, struct member *member);
