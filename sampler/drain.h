/* Hands the events in the ring to the parts that account for them.
 *
 * Context: the sampler thread. */
#pragma once

#include <stdbool.h>

struct sampler;

/* True if it got through all that was there, false if a writer is still at work on one. */
bool drain_events(struct sampler *sampler);
