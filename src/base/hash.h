/* Hashes for in-memory tables. Never stored, so they may change. */
#pragma once

#include "base/span.h"

static inline uint64_t hash_word(uint64_t word)
{
    word = (word ^ (word >> 32)) * UINT64_C(0x9e3779b97f4a7c15);
    return word ^ (word >> 29);
}

static inline uint64_t hash_span(struct span bytes)
{
    uint64_t hash = bytes.size;
    for (size_t i = 0; i < bytes.size; i++)
        hash = (hash ^ bytes.data[i]) * UINT64_C(0x100000001b3);
    return hash_word(hash);
}
