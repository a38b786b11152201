#include "profile/model/object_types.h"

#include "profile/model/model.h"

/* A sampled block seldom stands for a whole number of objects, so counts are kept in parts. */
#define COUNT_PARTS 256
#define MAX_TALLIED (1u << 18)

static void grow(struct map *map, uint64_t key, int64_t change)
{
    map_set(map, key, number_max(number_add(map_get(map, key), change), 0));
}

void type_tally_change(struct type_tally *tally, struct profile *profile, uint32_t stack,
                       const struct record_block_type *record)
{
    if (!record->size || !record->name.size ||
        (tally->bytes.count >= MAX_TALLIED && record->change == TYPE_HELD))
        return;
    uint64_t key = (uint64_t)stack << 32 | code_name(profile, record->name);
    double bytes = (double)record->bytes * (record->change == TYPE_HELD ? 1 : -1);
    grow(&tally->bytes, key, number_from_double(bytes));
    if (!span_equal(record->name, span_of(TYPE_NAME_UNKNOWN)) &&
        !span_equal(record->name, span_of(TYPE_NAME_NATIVE)))
        grow(&tally->counts, key, number_from_double(bytes * COUNT_PARTS / (double)record->size));
}

void type_tally_free(struct type_tally *tally)
{
    map_free(&tally->bytes);
    map_free(&tally->counts);
}

struct object_types type_tally_of_line(const struct type_tally *tally,
                                       const struct profile *profile, enum scope scope,
                                       uint32_t line_id)
{
    struct type_tally by_name = {0};
    for (size_t i = 0; i < tally->bytes.capacity; i++) {
        struct map_slot slot = tally->bytes.slots[i];
        uint32_t stack = (uint32_t)(slot.key >> 32), name = (uint32_t)slot.key;
        if (!slot.value || model_charged_line(profile, stack, scope) != line_id ||
            model_stack(profile, stack)->importing)
            continue;
        grow(&by_name.bytes, name, slot.value);
        grow(&by_name.counts, name, map_get(&tally->counts, slot.key));
    }
    struct object_types types = {0};
    for (size_t i = 0; i < by_name.bytes.capacity; i++) {
        struct map_slot slot = by_name.bytes.slots[i];
        int64_t parts = slot.value ? map_get(&by_name.counts, slot.key) : 0;
        int64_t count = parts ? number_max(number_add(parts, COUNT_PARTS / 2) / COUNT_PARTS, 1) : 0;
        object_types_add(&types, (struct object_type){(uint32_t)slot.key, count, slot.value});
    }
    type_tally_free(&by_name);
    return types;
}

void object_types_add(struct object_types *types, struct object_type type)
{
    if (type.bytes <= 0)
        return;
    size_t at = 0;
    while (at < types->count && types->items[at].name != type.name)
        at++;
    if (at < types->count) {
        number_grow(&type.count, types->items[at].count);
        number_grow(&type.bytes, types->items[at].bytes);
    } else if (at < OBJECT_TYPES_KEPT) {
        types->count++;
    } else if (type.bytes <= types->items[--at].bytes) {
        return;
    }
    for (; at && types->items[at - 1].bytes < type.bytes; at--)
        types->items[at] = types->items[at - 1];
    types->items[at] = type;
}
