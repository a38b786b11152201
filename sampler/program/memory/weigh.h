/* Decides whether a request whose countdown has run out is sampled, and for how many bytes.
 *
 * Context: the slow paths of the memory and copy hooks. errno is kept. */
#pragma once

#include "sampler/shared/process.h"

/* Each gives the bytes that the request stands for, or 0 to let it pass. */
uint64_t weigh_heap(struct process *process, size_t size);
uint64_t weigh_object(struct process *process, size_t size);
uint64_t weigh_copy(struct process *process, size_t size);
