/* Live bytes by process and stack, and by line in each scope, with the peaks that they reach. */
#pragma once

#include "profile/model/processes.h"

/* What one stack's live bytes did during an agent's interval. */
struct ledger_move {
    uint32_t stack, key;
    int64_t change, at_peak;
    /* From their start, they fell by no more than `dip` and rose at least to `rise`. */
    int64_t dip, rise;
};

/* An interval may come in several records, and only the whole of it shows a peak. */
struct ledger_batch {
    ARRAY(struct ledger_move) moves;
    /* Live bytes changed, as told by a collector. */
    bool relayed;
};

/* Adds an agent's entry, whose ids are the profile's, to the history. */
void ledger_charge(struct profile *profile, struct member *member, struct delta_entry *entry,
                   struct ledger_batch *batch);

/* The same for a collector's entry; that collector releases bytes and states peaks itself. */
void ledger_relay(struct profile *profile, uint32_t process, struct delta_entry *entry,
                  struct ledger_batch *batch);

/* Raises the peaks to what the batch proves, and empties it. */
void ledger_settle(struct profile *profile, struct ledger_batch *batch);

/* Line 0 stands for all lines together. */
void ledger_raise_peak(struct profile *profile, enum scope scope, uint32_t line_id, int64_t bytes);

/* Frees all that a process holds, and its resident size. */
void ledger_release(struct profile *profile, struct member *member);
