/* Tells the sampler of a call that concerns the GPU, and of the stack that made it.
 *
 * Context: CUPTI's callbacks and PyTorch's allocator, on the calling thread, with or without the
 * GIL. Never allocates or blocks. */
#pragma once

#include "sampler/shared/gpu_events.h"

/* Fills in the event's time, thread and stack. Returns how long that took. */
int64_t origin_push(struct process *process, struct gpu_call_event *event);
