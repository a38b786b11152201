/* The sampler's main loop: drains the ring, sweeps the threads and sends deltas.
 *
 * Context: the sampler thread. */
#pragma once

struct sampler;

/* Tries to connect; the process's first sampler thread also sets up its tables and files. */
void loop_begin(struct sampler *sampler);

/* Returns when it is asked to stop, or profiling has ended. */
void loop_run(struct sampler *sampler);
