#include "base/index.h"

#include <stdlib.h>

#include "base/alloc.h"

static void place(struct index *index, uint64_t hash, uint32_t id)
{
    while (index->slots[hash & (index->capacity - 1)])
        hash++;
    index->slots[hash & (index->capacity - 1)] = id;
}

uint32_t index_add(struct index *index, index_hash *hash, const void *items)
{
    uint32_t first = ++index->count;
    if (index->count > index->capacity / 4 * 3) {
        free(index->slots);
        index->capacity = index->capacity ? 2 * index->capacity : 64;
        index->slots = alloc_zeroed(index->capacity, sizeof *index->slots);
        first = 1;
    }
    for (uint32_t id = first; id <= index->count; id++)
        place(index, hash(items, id), id);
    return index->count;
}

void index_free(struct index *index)
{
    free(index->slots);
    *index = (struct index){0};
}
