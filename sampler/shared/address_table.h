/* Gives addresses small, stable numbers: their slots. Empty when zeroed.
 *
 * Context: anywhere. Never allocates or waits; a crowded table refuses the address. A slot goes
 * from free to held (claim, or take), and from there to an address (set) or back to free. */
#pragma once

#include <assert.h>
#include <stdatomic.h>

#include "base/span.h"

#define NO_SLOT (-1)
#define ADDRESS_FREE ((uintptr_t)0)
#define ADDRESS_HELD ((uintptr_t)1)
/* Given up by its holder, for the sampler thread to free. */
#define ADDRESS_ABANDONED ((uintptr_t)2)

struct address_table {
    _Atomic uintptr_t *keys;
    unsigned bits;
};

/* The top bits are the best. */
static inline uint64_t address_hash(uintptr_t address)
{
    return address * UINT64_C(0x9e3779b97f4a7c15);
}

int32_t address_find(struct address_table table, uintptr_t address);

/* Holds a free slot that suits `address`. */
int32_t address_claim(struct address_table table, uintptr_t address);

/* Holds the slot that `address` has, so that nobody else finds it. */
int32_t address_take(struct address_table table, uintptr_t address);

static inline void address_set(struct address_table table, int32_t slot, uintptr_t address)
{
    assert(slot >= 0 && slot < 1 << table.bits);
    /* Only a claim takes a slot out of the free state. */
    assert(table.keys[slot] != ADDRESS_FREE);
    table.keys[slot] = address;
}
