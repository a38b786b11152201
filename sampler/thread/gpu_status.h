/* What the user is told of GPU tracing.
 *
 * Context: the sampler thread. */
#pragma once

#include "sampler/shared/process.h"
#include "wire/record.h"

struct sampler;

/* Adds its flags and fields. */
void gpu_status_describe(struct sampler *sampler, struct record_status *status);

/* Why launches are not traced; NULL if they are, or CUDA has not started. */
const char *gpu_status_problem(const struct process *process);

/* What is amiss with the figures for device memory, or NULL. */
const char *gpu_status_memory_problem(const struct process *process);
