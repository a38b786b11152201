/* Gives slots to threads whose start the agent did not see: those older than the interpreter, and
 * those made by a raw clone or by a library with its own binding of pthread_create. Their signal
 * masks are unknown, so they get no timers.
 *
 * Context: the sampler thread. */
#pragma once

#include "sampler/thread/watch.h"

void adoption_look(struct sampler *sampler, int64_t now_ns);
