/* How Python code speaks to the agent: the pytop module, and the script of --inject. The module and
 * the agent can be of different releases, so only add to this.
 *
 * Loading the agent as the extension "pytop" raises a LookupError that holds a function. That takes
 * a request as bytes. It raises too: a LookupError with its answer as bytes, or a RuntimeError with
 * the reason for a refusal. Python runs no signal handler after a call that raises, so none can run
 * inside an injected script once the agent has been called. */
#pragma once

#define LATE_REQUEST_SIZE 8192

/* Followed by a line for each variable of base/environment.h, and for LD_PRELOAD. */
#define LATE_START "start\n"
#define LATE_STOP "stop"
/* Send the figures so far. */
#define LATE_FLUSH "flush"
/* The answer is the collector's socket, or empty while the process is not profiled. */
#define LATE_SOCKET "socket"
/* The module has been imported; see python/regions.h. */
#define LATE_REGIONS "regions"
