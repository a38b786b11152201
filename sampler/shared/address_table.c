#include "sampler/shared/address_table.h"

#include <assert.h>

/* Two cache lines. A search always covers them, so removal needs no tombstones. */
#define LINE 8
#define WINDOW (2 * LINE)

static int32_t search(struct address_table table, uintptr_t address, uintptr_t wanted, bool hold)
{
    uint32_t mask = (1u << table.bits) - 1;
    assert(mask >= WINDOW - 1);
    /* The lowest bit can mark an address without moving it to another window. */
    uint64_t hash = address_hash(address & ~(uintptr_t)1);
    uint32_t first = (uint32_t)(hash >> (64 - table.bits)) & ~(LINE - 1u);
    for (uint32_t i = 0; i < WINDOW; i++) {
        _Atomic uintptr_t *key = &table.keys[(first + i) & mask];
        /* A claim tries before it looks: to read a fresh page and then write it faults twice. */
        uintptr_t found = wanted == ADDRESS_FREE && i == 0 ? wanted : atomic_load(key);
        if (found == wanted && (!hold || atomic_compare_exchange_strong(key, &found, ADDRESS_HELD)))
            return (int32_t)((first + i) & mask);
    }
    return NO_SLOT;
}

int32_t address_find(struct address_table table, uintptr_t address)
{
    return address > ADDRESS_ABANDONED ? search(table, address, address, false) : NO_SLOT;
}

int32_t address_claim(struct address_table table, uintptr_t address)
{
    return search(table, address, ADDRESS_FREE, true);
}

int32_t address_take(struct address_table table, uintptr_t address)
{
    return address > ADDRESS_ABANDONED ? search(table, address, address, true) : NO_SLOT;
}
