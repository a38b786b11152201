/* The slow paths of the memory and copy hooks: record what weigh.h has chosen, with its stack.
 *
 * Context: hooks, on any thread, with or without the GIL. Never allocates or blocks; a full table
 * counts a drop. errno is kept. */
#pragma once

#include "sampler/program/core/agent.h"
#include "sampler/shared/address_table.h"

static inline _Atomic uint8_t *sample_filter(struct agent *agent, const void *block)
{
    return &agent->block_filter[address_hash((uintptr_t)block) >> (64 - BLOCK_FILTER_BITS)];
}

/* The fast path of free: false for nearly every block that was not sampled. */
static inline bool sample_may_hold(struct agent *agent, const void *block)
{
    return atomic_load_explicit(sample_filter(agent, block), memory_order_relaxed);
}

struct sampled_block {
    /* The bytes that it stands for, and how many of those are new. */
    uint64_t weight, volume;
    /* An address in the library that asked for it, if that is known. */
    uintptr_t caller;
    bool python, is_mapped;
};

/* The volume of a resized block. Only growth is new, or a buffer that grows bit by bit would count
 * many times over. */
static inline uint64_t sample_growth(uint64_t weight, size_t old_size, size_t size)
{
    return old_size < size ? (uint64_t)((double)weight * (double)(size - old_size) / (double)size)
                           : 0;
}

/* Records the block that was last weighed, unless it or its weight is 0, and returns it. */
void *sample_block(struct agent *agent, void *block, const struct sampled_block *sampled);

/* Takes a block out of the table before the allocator can hand its address out again. */
int32_t sample_detach(struct agent *agent, void *block);
/* Then either records that it was freed, or puts it back. Does nothing for NO_SLOT. */
void sample_settle(struct agent *agent, int32_t slot, void *block, bool freed);

/* Both in one, for a block that is about to be freed and that sample_may_hold. */
void sample_free(struct agent *agent, void *block);

/* For a block that growth.h let be resized unseen, and that has moved. */
void sample_moved(struct agent *agent, void *old);

void sample_copy(struct agent *agent, size_t size);

/* With an `old` mapping, the new one counts as an allocation only if that did. */
void sample_map(struct agent *agent, void *address, size_t size, void *old, size_t old_size);
void sample_unmap(struct agent *agent, void *address, size_t size);
void sample_release(struct agent *agent, void *address, size_t size);
void sample_arena(struct agent *agent, void *address, size_t size);

/* Once teardown has begun, waits for the sampler to see what the program held as it ended. */
void sample_see_teardown(struct agent *agent);
