/* Keeps a failed allocation from costing the program address space.
 *
 * Once a process has a second thread, as the sampler is, glibc retries a failed request in a new
 * arena. That reserves 64 MB for good, which a program under RLIMIT_AS would miss.
 *
 * Context: the slow paths of the allocation hooks. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "sampler/shared/process.h"

/* True, with errno set, only if malloc is sure to fail. `old` is the block to resize, or NULL. */
bool address_space_refuses(const struct process *process, void *old, size_t size);
