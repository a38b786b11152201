/* A hash table from numbers to numbers, in which every key starts at 0. Empty when zeroed. */
#pragma once

#include "base/span.h"

struct map_slot {
    uint64_t key;
    /* 0 in a free slot. */
    int64_t value;
};

struct map {
    struct map_slot *slots;
    size_t capacity, count;
};

int64_t map_get(const struct map *map, uint64_t key);

/* Setting 0 gives the key's room back. */
void map_set(struct map *map, uint64_t key, int64_t value);
void map_free(struct map *map);
