/* A hash of where each of a thread's own frames stands, at a fraction of the cost of a walk.
 *
 * Context: program threads, in hooks. */
#pragma once

#include "sampler/program/stack/own_state.h"

struct signature {
    /* 0 where the frames alone do not decide the trace, or cannot be read. */
    uint64_t hash;
    /* Of where the frames lie, which tells apart two tasks that stand at the same lines. */
    uint64_t place;
};

struct signature signature_of_stack(struct own_state *state);

/* Of the two innermost frames alone, mixed into `hash`. */
uint64_t signature_of_site(struct own_state *state, uint64_t hash);
