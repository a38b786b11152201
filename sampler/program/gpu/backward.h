/* PyTorch runs a backward pass on threads of its own, while the Python thread that called for it
 * waits. This finds that thread, so that its line can pay.
 *
 * Context: as launch.h. */
#pragma once

#include "sampler/shared/trace.h"

/* The one caller that is waiting in a backward pass, whose stack the sampler has then been sent.
 * NO_CALLER if there is none or more than one, and for Python's own threads, which become callers
 * by asking. `scratch` is overwritten. */
int backward_find_caller(const struct process *process, struct trace *scratch);
