/* The agent's subscription to CUPTI, which it gives up to any profiler of the program's.
 *
 * Context: program threads. */
#pragma once

#include "sampler/program/core/agent.h"

/* The entry points that tracing needs. CUPTI gives most of them no context. */
struct tracing_hooks {
    cupti_callback *see_call;
    cupti_buffer_request *give_buffer;
    cupti_buffer_return *take_buffer;
    /* Once CUPTI is loaded: arranges for tracing_yield to be called. False if it cannot. */
    bool (*listen_for_profilers)(const struct cupti *cupti);
    /* Calls tracing_finish. */
    void (*at_exit)(void);
};

/* As CUDA starts. A failure leaves its reason in the phase. */
void tracing_start(struct agent *agent, const struct tracing_hooks *hooks);

/* As the process ends: collects the last records. Safe in a signal handler. */
void tracing_finish(struct agent *agent);

/* Before a profiler of the program's begins: leaves CUPTI to it. */
void tracing_yield(struct agent *agent);

/* Ends the flusher thread, if it is running; then, and only then, resume starts another. */
bool tracing_pause(struct agent *agent);
void tracing_resume(struct agent *agent);
