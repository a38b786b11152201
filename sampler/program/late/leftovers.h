/* Empties what an earlier run has left in the shared tables. They cannot simply be zeroed: threads
 * keep their slots, and one may still be in a hook that it entered back then.
 *
 * Context: the thread that starts a late run, while there is no sampler and nothing is recorded. */
#pragma once

#include "sampler/program/core/agent.h"

void leftovers_clear(struct agent *agent);
