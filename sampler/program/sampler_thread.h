/* Starting, stopping and replacing the sampler thread.
 *
 * Context: program threads. */
#pragma once

#include "sampler/program/core/agent.h"

/* Returns once the thread has tried to connect. */
bool sampler_thread_start(struct agent *agent);
void sampler_thread_stop(struct agent *agent);

/* Stops it, and keeps its descriptors for a successor. False if it was not running. */
bool sampler_thread_pause(struct agent *agent);
/* Starts the successor. False, after telling the collector, if there can be none. */
bool sampler_thread_resume(struct agent *agent);
