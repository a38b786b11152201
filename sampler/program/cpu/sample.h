/* Takes one CPU sample of the thread that a timer interrupted.
 *
 * Context: the signal handler. Reads and copies; judging the sample is the sampler thread's job. */
#pragma once

#include <ucontext.h>

#include "sampler/shared/shared.h"

void cpu_sample_take(struct process *process, struct thread *thread, const ucontext_t *context);
