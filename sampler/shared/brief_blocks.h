/* Large blocks from hot sites, which mostly go again within microseconds. Here they cost no event.
 * The sampler records those that it finds, so each that stays counts exactly. Empty when zeroed.
 *
 * Context: hooks, where it never waits; brief_blocks_record on the sampler thread. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define BRIEF_BITS 12

struct brief_block {
    uint64_t size, volume, signature;
    bool python, is_mapped;
};

struct brief_blocks {
    /* A block's address, with its state in the lowest two bits. */
    _Atomic uintptr_t words[1 << BRIEF_BITS];
    struct {
        _Atomic uint64_t size, volume, signature;
        atomic_bool python, is_mapped;
        /* In the table of blocks, once it is recorded. That slot stays held. */
        atomic_int slot;
    } details[1 << BRIEF_BITS];
    /* Some may have been added since the sampler last looked. */
    atomic_bool has_news;
};

struct process;

/* False if its place is taken. */
bool brief_blocks_add(struct brief_blocks *blocks, uintptr_t address,
                      const struct brief_block *block);

/* False if it is not here. `slot` is NO_SLOT unless it has been recorded. `block` may be NULL. */
bool brief_blocks_take(struct brief_blocks *blocks, uintptr_t address, int32_t *slot,
                       struct brief_block *block);

/* The address at a place, or 0. */
uintptr_t brief_blocks_at(struct brief_blocks *blocks, uint32_t place);

/* The address of the block that was recorded with this slot, or 0. It takes a search. */
uintptr_t brief_blocks_find_slot(struct brief_blocks *blocks, int32_t slot);

/* Puts an event into the ring for each that is new. */
void brief_blocks_record(const struct process *process);
