/* Samples each thread of another process. A sample says where time went, and the kernel's clocks
 * say how much there was. */
#pragma once

#include "outside/tracee.h"

void sweep_prepare(struct tracee *tracee, int64_t now_ns);

/* False if the process's memory has gone. */
bool sweep_tracee(struct tracee *tracee);

/* A sweep before this time would have nothing to look at. */
int64_t sweep_due_ns(const struct tracee *tracee);

/* Before a report: charges the waits of idle threads, and the CPU time that samples have missed. */
void sweep_settle(struct tracee *tracee, int64_t now_ns, bool has_ended);

/* Lets go of every stack id. */
void sweep_forget_stacks(struct tracee *tracee);
