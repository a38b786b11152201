/* A pool's thread reads the frames of the Python thread that waits for it, as it takes a sample.
 * The sampler would often come too late: a job can be over before its next sweep.
 *
 * Context: the signal handler, on a thread with no Python frames. */
#pragma once

#include "sampler/shared/events.h"
#include "sampler/shared/process.h"
#include "sampler/shared/threads.h"

/* Pushes an EVENT_HOST if the host waits in a known call that the sampler has yet to see it in.
 * Returns how many frames were read. */
uint32_t host_report(struct process *process, const struct thread *self,
                     const struct cpu_event *sample);
