/* What the user is told of GPU tracing.
 *
 * Context: the sampler thread. */
#pragma once

#include "sampler/shared/process.h"

/* Bits of enum status_flag. */
uint64_t gpu_status_flags(const struct process *process);

/* Why launches are not traced; NULL if they are, or CUDA has not started. */
const char *gpu_status_problem(const struct process *process);
