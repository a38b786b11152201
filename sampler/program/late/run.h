/* A run that starts in a Python which is already going. It ends with its connection, after which
 * the hooks pass every call on, and another can start.
 *
 * Context: a thread that runs Python, one at a time. Each text is NULL, or says what stands in the
 * way. */
#pragma once

#include "sampler/program/core/agent.h"

/* Before any hook is in. `caller` is code of the interpreter. */
const char *late_run_check(struct agent *agent, void *caller);

/* Once they are. `settings` are as an environment has them, and go to children too. */
const char *late_run_begin(struct agent *agent, char *const *settings, signal_handler *on_timer);

/* Sends the last figures. */
void late_run_end(struct agent *agent);

/* Looks for the regions of the pytop module. For any run. */
void late_run_find_regions(struct agent *agent);
