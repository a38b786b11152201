/* Notices one callback holding an event loop: every sample of the thread finds it in the same task,
 * and the loop has not polled in between.
 *
 * Context: the sampler thread. */
#pragma once

#include "python/event_loop.h"

struct sampler;
struct watch;

void loop_block_see(struct sampler *sampler, struct watch *watch, struct loop_sample sample);

/* The thread has not moved since it was last seen. */
void loop_block_extend(struct watch *watch, int64_t now_ns);

void loop_block_report(struct sampler *sampler, struct watch *watch);
void loop_block_end(struct sampler *sampler, struct watch *watch);
