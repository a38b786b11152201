/* Serves sampled small objects from the agent's pool, in malloc's place.
 *
 * Each counts once more in the filter of sampled blocks, so the fast paths of free and realloc need
 * no test of their own.
 *
 * Context: the slow paths of the allocator hooks. */
#pragma once

#include "sampler/program/core/agent.h"

/* What a sampled request is raised to, so that pymalloc passes it on. */
#define RAISED_SIZE 513

/* Before Python allocates. Without it, or if it fails, libc serves them. */
void raised_open_pool(struct agent *agent);

/* After the filter has been cleared. */
void raised_restore_filter(struct agent *agent);

/* While local.raised_weight is set. NULL unless this request for `size` bytes, made from `caller`,
 * is for such an object. */
void *raised_take(struct agent *agent, size_t size, uintptr_t caller, bool zeroed);

static inline bool raised_holds(const struct agent *agent, const void *block)
{
    return object_pool_holds(&agent->object_pool, block);
}

void raised_free(struct agent *agent, void *block);

/* As realloc, for a size above 0: the object moves to libc. */
void *raised_move_out(struct agent *agent, void *block, size_t size);
