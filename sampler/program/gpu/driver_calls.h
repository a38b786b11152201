/* The driver's functions that the agent hears of: launches, waits, and those for memory. A call of
 * the runtime's makes one of these, so the runtime's own need no callback. */
#pragma once

#include "sampler/shared/shared.h"

/* Context: the thread that starts CUDA. False if CUPTI will tell of no launch. */
bool driver_calls_enable(const struct cupti *cupti, struct gpu_state *gpu);

/* Context: the flusher thread. Waits and memory are followed all the time. */
void driver_calls_switch_launches(const struct cupti *cupti, struct gpu_state *gpu, bool is_on);

/* Context: CUPTI's callback, on the calling thread. Never allocates or blocks. */
void driver_calls_see(struct process *process, uint32_t id, const struct cupti_call *call);
