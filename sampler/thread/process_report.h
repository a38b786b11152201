/* Tells the collector of the process and of the agent's own state.
 *
 * Context: the sampler thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct sampler;

/* The first records on a connection. */
void process_report_greeting(struct sampler *sampler, int64_t now_ns);

/* With the warnings. */
void process_report_status(struct sampler *sampler, int64_t now_ns, bool last);

/* A notice, once, of each thing that the agent cannot do. */
void process_report_warnings(struct sampler *sampler);

void process_report_exit(struct sampler *sampler, int64_t now_ns);
