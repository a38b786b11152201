/* Starting and ending the agent in a process.
 *
 * Context: hooks, on a program thread. */
#pragma once

#include "sampler/program/core/agent.h"

/* True if `caller` is code of a CPython that can be profiled. Only the first interpreter counts. */
bool lifecycle_find_python(struct agent *agent, void *caller);

/* After that, once the hooks that need an interpreter are in: starts profiling. */
void lifecycle_begin(struct agent *agent, signal_handler *on_timer);

/* Steps of those, for a late run. The last takes the threads to have their slots. */
bool lifecycle_map_state(struct agent *agent);
void lifecycle_wipe(struct agent *agent, bool shared_too);
void lifecycle_start_recording(struct agent *agent);

/* Makes ready for a host that has ended Python and is starting it again; otherwise does nothing. */
void lifecycle_python_restarts(struct agent *agent, void *caller);

/* In a forked child: drops the parent's state and joins the profile as a process of its own. */
void lifecycle_after_fork(struct agent *agent);

/* Stops recording, but forked children are still profiled. */
void lifecycle_suspend(struct agent *agent);

/* Sends the last figures. */
void lifecycle_exit(struct agent *agent);
