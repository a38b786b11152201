/* Sends each string, frame and stack once, just before the first record that uses it.
 *
 * Context: the sampler thread. */
#pragma once

#include "sampler/thread/names.h"
#include "sampler/thread/stacks.h"

/* What the collector has been told. */
struct defined {
    bool strings[MAX_STRINGS], frames[MAX_FRAMES], stacks[MAX_STACKS];
};

/* False if there is no room; a later call goes on from there. */
bool define_string(struct sampler *sampler, uint32_t id);
bool define_stack(struct sampler *sampler, uint32_t stack);
