/* Where tracing every launch would slow the program, traces windows of time, with pauses of random
 * length between them. No pause depends on what is in the window before it, which keeps the
 * scaled figures unbiased.
 *
 * Context: the flusher thread. */
#pragma once

#include "sampler/shared/shared.h"

/* Opens or closes a window if that is due. Returns when to call again at the latest. */
int64_t windows_step(const struct process *process, const struct cupti *cupti);

/* After the last flush. */
void windows_end(const struct process *process, int64_t end_ns);
