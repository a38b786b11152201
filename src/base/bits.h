/* A set of small numbers, a bit for each. Release it with free(). */
#pragma once

#include "base/alloc.h"

#define WORD_BITS 64

static inline uint64_t *bits_new(size_t count)
{
    return alloc_zeroed(count / WORD_BITS + 1, sizeof(uint64_t));
}

static inline void bits_put(uint64_t *bits, size_t at, bool value)
{
    bits[at / WORD_BITS] |= (uint64_t)value << at % WORD_BITS;
}

static inline bool bits_has(const uint64_t *bits, size_t at)
{
    return bits[at / WORD_BITS] >> at % WORD_BITS & 1;
}
