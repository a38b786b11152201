#include "python/path.h"

/* This runs in signal handlers, where a search must be short. */
#define MAX_ENTRIES 128
#define MAX_BASES 16
#define MAX_NAME_SIZE 32

/* A place is an index of a dict's entries; or this bit, a base class and an index of its slots. */
#define IN_SLOTS 0x8000
#define BASE_SHIFT 8

/* PyMemberDef, which is part of the stable ABI. */
struct member {
    uintptr_t name;
    int type;
    intptr_t offset;
    int flags;
    uintptr_t doc;
};
#define MEMBER_OBJECT 16

static bool read_member(struct py_reader *reader, uintptr_t members, size_t index,
                        struct member *member)
{
    return members &&
           reader->read(reader, members + index * sizeof *member, member, sizeof *member) &&
           member->name;
}

static uintptr_t value_if_named(struct py_reader *reader, uintptr_t object,
                                const struct member *member, struct span name)
{
    char found[MAX_NAME_SIZE];
    bool is_named = member->type == MEMBER_OBJECT && name.size < sizeof found &&
                    reader->read(reader, member->name, found, name.size + 1) && !found[name.size] &&
                    memcmp(found, name.data, name.size) == 0;
    return is_named ? py_word(reader, object, (int32_t)member->offset) : 0;
}

static uintptr_t slot_at(struct py_reader *reader, uintptr_t object, struct span name,
                         uint16_t place)
{
    const struct py_offsets *at = &reader->runtime->at;
    uintptr_t type = py_type_of(reader, object);
    for (int base = (place & ~IN_SLOTS) >> BASE_SHIFT; base > 0; base--)
        type = py_word(reader, type, at->type_base);
    /* Another class may have fewer, and what lies past its last is no member. */
    size_t index = place % (1 << BASE_SHIFT);
    struct member member;
    return index < py_word(reader, type, at->object_count) &&
                   read_member(reader, py_word(reader, type, at->type_members), index, &member)
               ? value_if_named(reader, object, &member, name)
               : 0;
}

static uintptr_t search_slots(struct py_reader *reader, uintptr_t object, struct span name,
                              uint16_t *place)
{
    const struct py_offsets *at = &reader->runtime->at;
    uintptr_t type = py_type_of(reader, object);
    for (int base = 0; type && base < MAX_BASES; base++) {
        uintptr_t members = py_word(reader, type, at->type_members);
        struct member member;
        for (int i = 0; i < MAX_ENTRIES && read_member(reader, members, i, &member); i++) {
            uintptr_t value = value_if_named(reader, object, &member, name);
            if (value) {
                *place = (uint16_t)(IN_SLOTS | base << BASE_SHIFT | i);
                return value;
            }
        }
        type = py_word(reader, type, at->type_base);
    }
    return 0;
}

static uintptr_t search(struct py_reader *reader, uintptr_t object, struct span name,
                        uint16_t *place)
{
    uintptr_t type = py_type_of(reader, object), value = 0;
    if (type == reader->runtime->types[TYPE_TUPLE])
        return name.size == 1 ? py_tuple_item(reader, object, name.data[0] - '0') : 0;
    if (*place & IN_SLOTS && (value = slot_at(reader, object, name, *place)))
        return value;
    bool is_dict = type == reader->runtime->types[TYPE_DICT];
    struct py_entries entries =
        is_dict ? py_entries_of_dict(reader, object) : py_entries_of_object(reader, object);
    if (*place < entries.count && py_entry_is(reader, &entries, *place, name))
        return py_entry_value(reader, &entries, *place);
    for (size_t i = 0; i < entries.count && i < MAX_ENTRIES; i++)
        if (py_entry_is(reader, &entries, i, name)) {
            *place = (uint16_t)i;
            return py_entry_value(reader, &entries, i);
        }
    return is_dict ? 0 : search_slots(reader, object, name, place);
}

uintptr_t py_path(struct py_reader *reader, struct py_hints *hints, uintptr_t object,
                  const char *path)
{
    while (object && path && *path) {
        struct span name = {(const uint8_t *)path, 0};
        while (path[name.size] && path[name.size] != '.')
            name.size++;
        /* Paths are constants that lie close together, so their addresses seldom collide. */
        _Atomic uint16_t *hint = &hints->places[(uintptr_t)path / 2 % COUNT_OF(hints->places)];
        uint16_t hinted = atomic_load_explicit(hint, memory_order_relaxed), place = hinted;
        object = search(reader, object, name, &place);
        if (place != hinted)
            atomic_store_explicit(hint, place, memory_order_relaxed);
        path += name.size + (path[name.size] == '.');
    }
    return object;
}
