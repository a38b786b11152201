/* Notes the Python stack of each call that puts work on a GPU.
 *
 * Context: CUPTI's callback, on the launching thread, with or without the GIL. Never allocates or
 * blocks. */
#pragma once

#include <stdbool.h>

#include "sampler/shared/cupti_abi.h"
#include "sampler/shared/process.h"

void launch_see(struct process *process, const struct cupti_call *call);

/* For CUPTI's name of a driver or runtime function. */
bool launch_is_made_by(const char *function);
