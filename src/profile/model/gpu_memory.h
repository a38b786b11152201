/* One process's device memory, and its snapshots: when it held most, and when it last ran out.
 *
 * A new snapshot adds its differences from the last to the history, so the sum of
 * METRIC_GPU_AT_PEAK or METRIC_GPU_AT_OOM over the run is what a stack held at that moment. */
#pragma once

#include "base/map.h"
#include "profile/model/profile.h"

struct ledger_move;
struct member;

/* Not kept by a viewer. Empty when zeroed. */
struct gpu_memory {
    /* Bytes by stack. The snapshots outlive a release of `live`. */
    struct map live, at_peak, at_oom;
    /* The sums of the first two. */
    int64_t held, highest;
    /* As its last status had it. */
    int64_t spare;
};

/* Call with all the moves of an interval, once they are in `live` and `held`. */
void gpu_memory_settle(struct profile *profile, struct member *member,
                       const struct ledger_move *moves, size_t count);

void gpu_memory_set_spare(struct profile *profile, struct member *member, int64_t bytes);

/* A request from `stack` has failed, just now. */
void gpu_memory_run_out(struct profile *profile, struct member *member, uint32_t stack,
                        int64_t time_ns, int64_t wanted_bytes);

void gpu_memory_free(struct gpu_memory *memory);
