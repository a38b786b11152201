/* Decides what kind of CPU time a sample is, and whose.
 *
 * Context: the sampler thread. */
#pragma once

#include "sampler/shared/events.h"

struct sampler;
struct watch;

/* A sample from the signal handler, or from the sweep, which has no registers and no C stack. */
struct cpu_sample {
    const struct cpu_event *event;
    const struct raw_frame *frames;
    const uintptr_t *values, *memory;
};

void charge_cpu(struct sampler *sampler, struct cpu_sample sample);

/* Charges the time that the thread has spent runnable since this was last called. */
void charge_runnable(struct sampler *sampler, struct watch *watch, uint32_t stack);
