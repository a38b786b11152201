#include "python/object.h"

#define WORD ((int32_t)sizeof(uintptr_t))
#define FLAG_INLINE_VALUES (1u << 2)
#define FLAG_MANAGED_DICT (1u << 4)
#define MAX_DICT_ENTRIES 32768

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

size_t py_text(struct py_reader *reader, uintptr_t object, uint8_t *out, size_t capacity)
{
    const struct py_offsets *at = &reader->runtime->at;
    if (!py_is(reader, object, TYPE_TEXT))
        return 0;
    uint32_t state = py_int(reader, object, at->text_state);
    size_t left = py_word(reader, object, at->text_length);
    size_t width = state >> at->text_kind_shift & 7;
    if (!(state >> at->text_compact_shift & 1) || (width != 1 && width != 2 && width != 4))
        return 0;
    bool ascii = state >> at->text_ascii_shift & 1;
    uintptr_t address = object + (ascii ? at->text_ascii_data : at->text_wide_data);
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
static uintptr_t keys_get(struct py_reader *reader, uintptr_t keys, uintptr_t values,
                          const char *name)
{
    const struct py_offsets *at = &reader->runtime->at;
    bool with_hashes = (py_int(reader, keys, at->keys_kind) & 0xff) == 0;
    size_t count = py_word(reader, keys, at->keys_count);
    uintptr_t key = keys + at->keys_indices + index_bytes(reader, keys) + (with_hashes ? WORD : 0);
    for (int32_t i = 0; (size_t)i < count && i < MAX_DICT_ENTRIES; i++) {
        if (text_equals(reader, py_word(reader, key, 0), span_of(name)))
            return values ? py_word(reader, values, at->values_items + i * WORD)
                          : py_word(reader, key, WORD);
        key += with_hashes ? 3 * WORD : 2 * WORD;
    }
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

uintptr_t py_dict_get(struct py_reader *reader, uintptr_t dict, const char *name)
{
    uintptr_t values = py_word(reader, dict, reader->runtime->at.dict_values);
    return keys_get(reader, keys_of(reader, dict), values, name);
}

uintptr_t py_attribute(struct py_reader *reader, uintptr_t object, const char *name)
{
    const struct py_layout *layout = reader->runtime->layout;
    const struct py_offsets *at = &reader->runtime->at;
    uintptr_t type = py_type_of(reader, object);
    uintptr_t flags = py_word(reader, type, at->type_flags);
    if (layout->minor < 11 || !(flags & FLAG_MANAGED_DICT)) {
        int32_t offset = py_int(reader, type, at->type_dict_offset);
        return offset > 0 ? py_dict_get(reader, py_word(reader, object, offset), name) : 0;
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
    return values ? keys_get(reader, py_word(reader, type, at->type_shared_keys), values, name)
                  : py_dict_get(reader, dict, name);
}
