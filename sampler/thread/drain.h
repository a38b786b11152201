/* Hands the events in the ring to the parts that account for them.
 *
 * Context: the sampler thread. */
#pragma once

#include <stdbool.h>

struct sampler;

/* True if it got through all that was there, false if a writer is still at work on one. Ids of
 * stacks and frames that are held anywhere but in the sampler's tables may become invalid. */
bool drain_events(struct sampler *sampler);
