/* Takes one CPU sample of the thread that a timer interrupted.
 *
 * Context: the signal handler. Reads and copies; judging the sample is the sampler thread's job. */
#pragma once

#include <signal.h>

/* Of the innermost frame's value stack, where the callee is. */
#define MAX_SAMPLED_VALUES 48

void handler_on_timer(int number, siginfo_t *info, void *context);
