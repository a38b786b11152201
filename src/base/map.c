#include "base/map.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/hash.h"

static struct map_slot *find(const struct map *map, uint64_t key)
{
    for (uint64_t probe = hash_word(key);; probe++) {
        struct map_slot *slot = &map->slots[probe & (map->capacity - 1)];
        if (!slot->value || slot->key == key)
            return slot;
    }
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 16;
    map->slots = alloc_zeroed(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value)
            *find(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

/* Places the keys after a freed slot again, since the gap could hide them. */
static void close_gap(struct map *map, size_t gap)
{
    size_t mask = map->capacity - 1;
    for (size_t i = (gap + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
        struct map_slot moved = map->slots[i];
        map->slots[i].value = 0;
        *find(map, moved.key) = moved;
    }
}

int64_t map_get(const struct map *map, uint64_t key)
{
    return map->count ? find(map, key)->value : 0;
}

void map_set(struct map *map, uint64_t key, int64_t value)
{
    if (map->count >= map->capacity / 4 * 3)
        grow(map);
    struct map_slot *slot = find(map, key);
    bool present = slot->value != 0;
    *slot = (struct map_slot){key, value};
    if (value && !present) {
        map->count++;
    } else if (!value && present) {
        map->count--;
        close_gap(map, (size_t)(slot - map->slots));
    }
}

void map_free(struct map *map)
{
    free(map->slots);
    *map = (struct map){0};
}
