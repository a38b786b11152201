/* All that the program's side may call in this folder. */
#pragma once

#include "sampler/shared/process.h"

struct sampler;

/* The caller provides this much zeroed memory, aligned to a page. */
size_t sampler_size(void);

/* Context: a program thread, once in each process, before its first sampler thread starts. */
void sampler_prepare(struct sampler *sampler, struct process *process);

/* The sampler thread's whole life: it drains the ring, sweeps the threads and sends deltas. */
void sampler_run(struct sampler *sampler);

/* Context: a program thread that could start no successor to a sampler thread. Tells the collector
 * why, and closes the descriptors that were waiting. */
void sampler_abandon(struct sampler *sampler);
