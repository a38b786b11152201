/* The agent's one instance. Only this folder may name it: an entry point is given no context, and
 * everything that it calls is given the state that it needs. */
#pragma once

#include "sampler/program/core/agent.h"

extern struct agent agent __attribute__((visibility("hidden")));
