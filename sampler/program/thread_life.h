/* What a thread does for the agent as it starts and ends.
 *
 * Context: the thread itself. Never allocates or blocks, until the last thread leaves. */
#pragma once

#include "sampler/program/core/agent.h"

void thread_life_enter(struct agent *agent, struct thread *thread, uintptr_t stack_top);
/* For the thread that starts the interpreter, or that returns from fork. */
void thread_life_enter_first(struct agent *agent);
void thread_life_leave(struct agent *agent, struct thread *thread);

/* The part of the first thread's stack that is read on trust. */
struct range thread_life_initial_stack(void);
