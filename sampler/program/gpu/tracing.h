/* The agent's subscription to CUPTI, which it gives up to any profiler of the program's.
 *
 * Context: program threads. */
#pragma once

#include <stdbool.h>

/* As CUDA starts. A failure leaves its reason in the phase. */
void tracing_start(void);

/* As the process ends: collects the last records. Safe in a signal handler. */
void tracing_finish(void);

/* Ends the flusher thread, if it is running; then, and only then, resume starts another. */
bool tracing_pause(void);
void tracing_resume(void);
