#include "python/object.h"

#define TPFLAGS_LONG_SUBCLASS (1UL << 24)
#define TPFLAGS_UNICODE_SUBCLASS (1UL << 28)
#define WORD ((int32_t)sizeof(uintptr_t))
#define FLAG_INLINE_VALUES (1u << 2)
#define FLAG_MANAGED_DICT (1u << 4)
#define MAX_DICT_ENTRIES 32768
#define MAX_SEARCHED_ITEMS 256

struct py_extent py_bytes(struct py_reader *reader, uintptr_t object)
{
    const struct py_offsets *at = &reader->runtime->at;
    if (!py_is(reader, object, TYPE_BYTES))
        return (struct py_extent){0};
    return (struct py_extent){object + at->bytes_data, py_word(reader, object, at->object_count)};
}

static size_t encode(uint32_t point, uint8_t out[4])
{
    if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
        out[0] = (uint8_t)point;
        return 1;
    }
    size_t size = point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, point >>= 6)
        out[i] = 0x80 | (point & 0x3f);
    out[0] = (uint8_t)(0xff00 >> size | point);
    return size;
}

/* As Django's SafeString. A frame's own names are never one, and are read with less care. */
static bool is_text_subclass(struct py_reader *reader, uintptr_t object)
{
    return reader->reach != REACH_FRAMES &&
           py_word(reader, py_type_of(reader, object), reader->runtime->at.type_flags) &
               TPFLAGS_UNICODE_SUBCLASS;
}

size_t py_text(struct py_reader *reader, uintptr_t object, uint8_t *out, size_t capacity)
{
    const struct py_offsets *at = &reader->runtime->at;
    bool is_exact = py_is(reader, object, TYPE_TEXT);
    if (!is_exact && !is_text_subclass(reader, object))
        return 0;
    uint32_t state = py_int(reader, object, at->text_state);
    size_t left = py_word(reader, object, at->text_length);
    size_t width = state >> at->text_kind_shift & 7;
    if ((state >> at->text_compact_shift & 1) != is_exact ||
        (width != 1 && width != 2 && width != 4))
        return 0;
    bool ascii = state >> at->text_ascii_shift & 1;
    uintptr_t address = is_exact ? object + (ascii ? at->text_ascii_data : at->text_wide_data)
                                 : py_word(reader, object, at->text_wide_data);
    if (ascii) {
        size_t size = left < capacity ? left : capacity;
        return reader->read(reader, address, out, size) ? size : 0;
    }
    size_t size = 0;
    for (; left; left--, address += width) {
        uint32_t point = 0; /* Little-endian, like every supported machine. */
        uint8_t encoded[4];
        if (!reader->read(reader, address, &point, width))
            return 0;
        size_t more = encode(point, encoded);
        if (more > capacity - size)
            break;
        memcpy(out + size, encoded, more);
        size += more;
    }
    return size;
}

uint32_t py_small_number(struct py_reader *reader, uintptr_t object)
{
    const struct py_offsets *at = &reader->runtime->at;
    intptr_t size = (intptr_t)py_word(reader, object, at->object_count);
    /* From 3.12 the lowest bits of the size hold the sign. */
    bool is_positive = reader->runtime->layout->minor < 12 ? size > 0 : !(size & 3);
    bool is_int =
        py_word(reader, py_type_of(reader, object), at->type_flags) & TPFLAGS_LONG_SUBCLASS;
    return is_int && is_positive ? (uint32_t)py_int(reader, object, at->object_count + WORD) : 0;
}

static bool text_equals(struct py_reader *reader, uintptr_t object, struct span name)
{
    uint8_t found[64];
    return py_word(reader, object, reader->runtime->at.text_length) == name.size &&
           span_equal((struct span){found, py_text(reader, object, found, sizeof found)}, name);
}

static size_t index_bytes(struct py_reader *reader, uintptr_t keys)
{
    size_t size = py_word(reader, keys, reader->runtime->at.keys_index_size);
    if (reader->runtime->layout->minor >= 11)
        return (size_t)1 << (size & 31);
    return size * (size <= 0xff ? 1 : size <= 0xffff ? 2 : 4);
}

/* `values` is 0 unless the keys are shared and the values kept apart. */
static struct py_entries entries_of(struct py_reader *reader, uintptr_t keys, uintptr_t values)
{
    const struct py_offsets *at = &reader->runtime->at;
    bool with_hashes = (py_int(reader, keys, at->keys_kind) & 0xff) == 0;
    return (struct py_entries){
        .first_key = keys + at->keys_indices + index_bytes(reader, keys) + (with_hashes ? WORD : 0),
        .values = values,
        .count = py_word(reader, keys, at->keys_count),
        .stride = with_hashes ? 3 * WORD : 2 * WORD,
    };
}

bool py_entry_is(struct py_reader *reader, const struct py_entries *entries, size_t index,
                 struct span name)
{
    return text_equals(reader, py_word(reader, entries->first_key + index * entries->stride, 0),
                       name);
}

uintptr_t py_entry_value(struct py_reader *reader, const struct py_entries *entries, size_t index)
{
    return entries->values
               ? py_word(reader, entries->values + index * WORD, reader->runtime->at.values_items)
               : py_word(reader, entries->first_key + index * entries->stride, WORD);
}

static uintptr_t entries_get(struct py_reader *reader, struct py_entries entries, const char *name)
{
    for (size_t i = 0; i < entries.count && i < MAX_DICT_ENTRIES; i++)
        if (py_entry_is(reader, &entries, i, span_of(name)))
            return py_entry_value(reader, &entries, i);
    return 0;
}

static uintptr_t keys_of(struct py_reader *reader, uintptr_t dict)
{
    return py_is(reader, dict, TYPE_DICT) ? py_word(reader, dict, reader->runtime->at.dict_keys)
                                          : 0;
}

size_t py_dict_entries(struct py_reader *reader, uintptr_t dict)
{
    return py_word(reader, keys_of(reader, dict), reader->runtime->at.keys_count);
}

struct py_entries py_entries_of_dict(struct py_reader *reader, uintptr_t dict)
{
    uintptr_t values = py_word(reader, dict, reader->runtime->at.dict_values);
    return entries_of(reader, keys_of(reader, dict), values);
}

struct py_entries py_entries_of_object(struct py_reader *reader, uintptr_t object)
{
    const struct py_layout *layout = reader->runtime->layout;
    const struct py_offsets *at = &reader->runtime->at;
    uintptr_t type = py_type_of(reader, object);
    uintptr_t flags = py_word(reader, type, at->type_flags);
    if (layout->minor < 11 || !(flags & FLAG_MANAGED_DICT)) {
        int32_t offset = py_int(reader, type, at->type_dict_offset);
        return py_entries_of_dict(reader, offset > 0 ? py_word(reader, object, offset) : 0);
    }
    /* A managed dict lies before the object, and exists only once something has asked for it. */
    uintptr_t dict = py_word(reader, object, (layout->free_threaded ? -1 : -3) * WORD);
    uintptr_t values = 0;
    if (layout->minor == 11)
        values = py_word(reader, object, -4 * WORD);
    else if (layout->minor == 12)
        values = dict & 1 ? dict + 1 : 0;
    else if (!dict && flags & FLAG_INLINE_VALUES)
        values = object + py_word(reader, type, at->type_size);
    return values ? entries_of(reader, py_word(reader, type, at->type_shared_keys), values)
                  : py_entries_of_dict(reader, dict);
}

uintptr_t py_dict_get(struct py_reader *reader, uintptr_t dict, const char *name)
{
    return entries_get(reader, py_entries_of_dict(reader, dict), name);
}

uintptr_t py_attribute(struct py_reader *reader, uintptr_t object, const char *name)
{
    return entries_get(reader, py_entries_of_object(reader, object), name);
}

size_t py_tuple_size(struct py_reader *reader, uintptr_t tuple)
{
    return py_is(reader, tuple, TYPE_TUPLE)
               ? py_word(reader, tuple, reader->runtime->at.object_count)
               : 0;
}

uintptr_t py_tuple_item(struct py_reader *reader, uintptr_t tuple, size_t index)
{
    return index < py_tuple_size(reader, tuple)
               ? py_word(reader, tuple + index * WORD, reader->runtime->at.tuple_items)
               : 0;
}

int32_t py_tuple_find(struct py_reader *reader, uintptr_t tuple, const char *name)
{
    size_t size = py_tuple_size(reader, tuple);
    for (size_t i = 0; i < size && i < MAX_SEARCHED_ITEMS; i++)
        if (text_equals(reader, py_tuple_item(reader, tuple, i), span_of(name)))
            return (int32_t)i;
    return -1;
}

size_t py_type_name(struct py_reader *reader, uintptr_t type, uint8_t *name, size_t capacity)
{
    uintptr_t text = py_word(reader, type, reader->runtime->at.type_name);
    size_t size = 0;
    for (; size < capacity; size++) {
        if (!reader->read(reader, text + size, &name[size], 1))
            return 0;
        if (!name[size])
            break;
    }
    return size;
}
