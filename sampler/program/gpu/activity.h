/* CUPTI's buffers of finished work, turned into events.
 *
 * Context: CUPTI's callbacks, on any thread. They allocate, and may wait for the sampler. */
#pragma once

#include "sampler/shared/cupti_abi.h"

cupti_buffer_request activity_give_buffer;
cupti_buffer_return activity_take_buffer;

/* Call at each flush. CUPTI keeps a buffer while any record in it is unfinished, which on a busy
 * GPU is until it is full; so buffers are sized to fill between two flushes. */
void activity_pace(void);
