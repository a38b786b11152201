/* A block that a thread grows again and again in small steps, as a string by +=, keeps the weight
 * that it was last given until it has grown by a part in 256.
 *
 * Context: hooks. */
#pragma once

#include "sampler/program/core/agent.h"

#define GROWTH_SHARE 256
#define GROWTH_LEAST_SIZE ((size_t)16 << 10)
/* In a row, so that a block which is resized now and then stays exact. */
#define GROWTH_STEPS 8

/* NULL unless it is one of the last few large blocks that this thread resized. */
static inline struct growth *growth_find(const void *block)
{
    for (struct growth *growth = local.growths; growth < local.growths + GROWTHS; growth++)
        if (growth->block == block)
            return block ? growth : NULL;
    return NULL;
}

/* Holds the address of the block that any thread last recorded or saw freed; plus one while it is
 * growing. So a thread learns what others have done with the block, or with its address. */
static inline _Atomic uintptr_t *growth_mark(struct agent *agent, const void *block)
{
    return &agent->growth_marks[address_hash((uintptr_t)block) >> (64 - GROWTH_MARK_BITS)];
}

static inline void growth_allow(struct agent *agent, const void *block)
{
    *growth_mark(agent, block) = (uintptr_t)block + 1;
}

/* The fast path of a resize. If the block then moves, it must be weighed after all. */
static inline bool growth_allows(struct agent *agent, const struct growth *growth, size_t size)
{
    return growth && size - growth->size < growth->slack &&
           *growth_mark(agent, growth->block) == (uintptr_t)growth->block + 1;
}

static inline void growth_forget(struct growth *growth)
{
    if (growth)
        *growth = (struct growth){0};
}

/* After a resize that took the slow path. Returns how much more the block may grow unweighed. */
static inline size_t growth_note(struct growth *growth, void *block, size_t size)
{
    size_t slack = size / GROWTH_SHARE;
    unsigned steps = growth && size - growth->size < growth->slack + slack ? growth->steps + 1 : 0;
    /* The end of an unsampled block goes unseen, so the address may still be here. */
    growth_forget(growth_find(block));
    growth_forget(growth);
    if (!block || size < GROWTH_LEAST_SIZE)
        return 0;
    growth = growth ?: &local.growths[local.next_growth++ % GROWTHS];
    *growth = (struct growth){block, size, steps >= GROWTH_STEPS ? slack : 0, steps};
    return growth->slack;
}
