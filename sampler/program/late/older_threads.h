/* Threads that were running before the agent was. Only a thread itself can reach its thread-local
 * data, so each gets a slot at once and is bound to it by the first signal of its timer. The
 * sampler starts that timer, and frees the slot once the thread has gone. */
#pragma once

#include "sampler/program/core/agent.h"

/* Context, for these two: the thread that starts a late run, while nothing is recorded. */

/* False if a thread has a seccomp filter that the caller lacks, under which a hook could kill. */
bool older_threads_share_filters(void);

/* Gives every thread a slot whose account starts now. The caller is bound at once. */
void older_threads_enlist(struct agent *agent);

/* Context: the signal handler, on a thread that is not bound to the timer's slot. */
void older_threads_bind(struct agent *agent, int index, ucontext_t *context);

/* Context: hooks, on a thread that is not bound and is about to block the timers' signal. */
void older_threads_see_blocking(struct agent *agent);
