/* Decides what kind of CPU time a sample is, and whose.
 *
 * Context: the sampler thread. */
#pragma once

#include "account/account.h"
#include "sampler/shared/events.h"

struct sampler;

/* A sample from the signal handler, or from the sweep, which has no registers and no C stack. */
struct cpu_sample {
    const struct cpu_event *event;
    const struct raw_frame *frames;
    const uintptr_t *values, *memory;
    enum sample_source source;
};

/* Returns the stack that it has charged, without the mark of a garbage collection. */
uint32_t charge_cpu(struct sampler *sampler, struct cpu_sample sample);
