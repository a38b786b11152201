/* A hash index over an array that someone else keeps. Its ids are 1, 2, 3... in the order added.
 * Empty when zeroed. */
#pragma once

#include "base/span.h"

struct index {
    uint32_t *slots;
    size_t capacity;
    uint32_t count;
};

/* Gives in turn the ids that may have this hash, then 0. Start with `*probe` set to the hash. */
static inline uint32_t index_next(const struct index *index, uint64_t *probe)
{
    return index->capacity ? index->slots[(*probe)++ & (index->capacity - 1)] : 0;
}

typedef uint64_t index_hash(const void *items, uint32_t id);

/* Takes in the next id, which must already be in `items`, and returns it. */
uint32_t index_add(struct index *index, index_hash *hash, const void *items);
void index_free(struct index *index);
