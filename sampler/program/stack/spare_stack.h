/* Memory on which the agent does its work for a thread, whose own stack may be all but used up:
 * a signal stack, and room for the trace of a hook.
 *
 * Context: the thread itself. */
#pragma once

#include <signal.h>

#include "sampler/shared/trace.h"

/* The program's own SA_ONSTACK handlers, Python's among them, run here too. */
#define SIGNAL_STACK_SIZE ((size_t)124 << 10)

struct spare_stack {
    uint8_t signal_stack[SIGNAL_STACK_SIZE];
    struct trace trace;
};

/* Sets local.spare, mapping `*kept` the first time that a slot is used. It stays NULL on failure.
 */
void spare_stack_enter(struct spare_stack **kept);
void spare_stack_enter_in_handler(struct spare_stack **kept, ucontext_t *context);
void spare_stack_leave(void);

/* sigaltstack as the program must see it: the agent's stands in only while it has none. */
int spare_stack_exchange(const stack_t *wanted, stack_t *previous);
