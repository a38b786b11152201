/* Looks at each thread from outside: for the time that it spends off the CPU and, when it has no
 * timer, for its CPU time too.
 *
 * Context: the sampler thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct sampler;

/* Returns when the next sweep is due. `everyone` includes threads that have long been idle. */
int64_t sweep_threads(struct sampler *sampler, int64_t now_ns, bool everyone);
