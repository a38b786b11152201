/* PyTorch runs a backward pass on threads of its own, and JAX tunes and dispatches kernels on its
 * own, while the Python thread that called for that waits. This finds that thread, so that its line
 * can pay.
 *
 * Context: as origin.h. */
#pragma once

#include "sampler/shared/trace.h"

/* Makes this thread a possible caller. False if it is not one of Python's own. */
bool callers_enlist(const struct process *process);

/* The one caller that is waiting in such a call, whose stack the sampler has then been sent.
 * NO_CALLER if there is none or more than one, and for Python's own threads, which enlist by
 * asking. `scratch` is overwritten. */
int callers_find(const struct process *process, struct trace *scratch);
