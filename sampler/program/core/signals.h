/* The agent's dealings with the program's signals.
 *
 * Context: hooks. */
#pragma once

#include "sampler/program/core/agent.h"

struct held_signals {
    bool any;
    sigset_t before;
};

/* Keeps a signal handler that jumps, as with siglongjmp, from leaving an event half written. The
 * sampler would wait at it for ever. Costs nothing while every handler is the interpreter's, unless
 * `always` is set. */
void signals_hold(const struct agent *agent, struct held_signals *held, bool always);
void signals_release(const struct held_signals *held);

/* For each handler that the program installs. */
void signals_note_handler(struct agent *agent, int number, sighandler_t handler);

/* Installs `handler` and starts the timers, if the program's action for their signal is the
 * default. */
void signals_claim_timer(struct agent *agent, signal_handler *handler);
