/* Tells the collector of threads: their names and states. Those that end young share one id, so a
 * thread for each request does not swell the profile.
 *
 * Context: the sampler thread. */
#pragma once

#include "sampler/thread/watch.h"

/* The id under which a watch's costs go out. */
uint32_t thread_report_id(const struct watches *watches, uint32_t id);

void thread_report_all(struct sampler *sampler, int64_t now_ns);
void thread_report_end(struct sampler *sampler, int index);
