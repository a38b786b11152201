/* Keeps a signal handler that jumps, as with siglongjmp, from leaving an event half written. The
 * sampler would wait at it for ever.
 *
 * Context: hooks. */
#pragma once

#include <signal.h>
#include <stdbool.h>

struct held_signals {
    bool any;
    sigset_t before;
};

/* Costs nothing while every handler is the interpreter's, unless `always` is set. */
void signals_hold(struct held_signals *held, bool always);
void signals_release(const struct held_signals *held);
