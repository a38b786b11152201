/* The stacks that program threads name by a signature alone, once they have sent their frames.
 * Empty when zeroed.
 *
 * Context: the sampler thread. */
#pragma once

#include "sampler/shared/shared.h"

struct signed_stacks {
    /* The one before is kept too, for a thread that was about to use it. */
    struct signed_stack {
        uint64_t signature;
        uint32_t stack;
    } all[SIGNATURE_SLOTS][2];
    bool is_used;
};

struct sampler;

/* The stack of an event, which has frames, a signature, both or neither. 0 for neither. */
uint32_t signed_stacks_resolve(struct sampler *sampler, uint64_t signature,
                               const struct raw_frame *frames, uint32_t depth);
