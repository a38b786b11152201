/* Starting and ending the agent in a process.
 *
 * Context: hooks, on a program thread. */
#pragma once

/* Starts profiling if `caller` is code of a CPython. Only the first interpreter counts. */
void lifecycle_meet(void *caller);

/* Makes ready for a host that has ended Python and is starting it again; otherwise does nothing. */
void lifecycle_meet_again(void *caller);

/* In a forked child: drops the parent's state and joins the profile as a process of its own. */
void lifecycle_after_fork(void);

/* Stops recording for good. Also called on the sampler thread. */
void lifecycle_deactivate(void);

/* The same, but forked children are still profiled. */
void lifecycle_suspend(void);

/* Sends the last figures. */
void lifecycle_exit(void);
