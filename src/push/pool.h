/* Interned runs of bytes, with the ids 1, 2, 3... Id 0 is the empty run. Empty when zeroed. */
#pragma once

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/index.h"

struct pool {
    struct buffer bytes;
    /* By id less one. */
    ARRAY(struct pooled {
        size_t end;
        uint64_t hash;
    })
    runs;
    struct index index;
};

uint32_t pool_intern(struct pool *pool, const void *data, size_t size);

/* Valid until the next pool_intern. It is aligned for any type whose size divides that of every
 * run. */
struct span pool_at(const struct pool *pool, uint32_t id);

/* With id 0. */
static inline size_t pool_count(const struct pool *pool)
{
    return pool->runs.count + 1;
}

void pool_free(struct pool *pool);
