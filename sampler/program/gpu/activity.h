/* CUPTI's buffers of finished work, turned into events.
 *
 * Context: CUPTI's callbacks, on any thread. They allocate, and may wait for the sampler. */
#pragma once

#include "sampler/shared/cupti_abi.h"
#include "sampler/shared/shared.h"

/* Turns the records of all kinds of work on or off. False if kernels cannot be recorded. */
bool activity_switch(const struct cupti *cupti, bool is_on);

void activity_give_buffer(struct gpu_state *gpu, uint8_t **buffer, size_t *size);
/* `context` and `stream` are CUDA's. */
void activity_take_buffer(const struct process *process, const struct cupti *cupti, void *context,
                          uint32_t stream, uint8_t *buffer, size_t filled);

/* Call at each flush. CUPTI keeps a buffer while any record in it is unfinished, which on a busy
 * GPU is until it is full; so buffers are sized to fill between two flushes. */
void activity_pace(struct gpu_state *gpu);
