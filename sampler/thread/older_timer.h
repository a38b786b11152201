/* Gives a timer to a thread that is older than the agent, once its signal mask is known to allow
 * that. Until then the sweep samples it. Its first signal does the rest; see
 * program/late/older_threads.h.
 *
 * Context: the sampler thread. */
#pragma once

#include "sampler/shared/process.h"
#include "sampler/shared/threads.h"

/* How often the mask has been seen to let the timer's signal in, and to block it. */
struct mask_looks {
    uint8_t open, blocked;
};

/* For a thread that has used the CPU since the last check, and is now in `state`. */
void older_timer_offer(const struct process *process, struct thread *thread,
                       struct mask_looks *looks, enum thread_state state);
