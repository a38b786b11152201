/* Reading strings, dictionaries and attributes. */
#pragma once

#include "python/reader.h"

/* Bytes in the interpreter's memory. */
/* Empty if the object is not bytes. */
struct py_extent py_bytes(struct py_reader *reader, uintptr_t object);

/* As much of a str as fits, in UTF-8 and not terminated; returns the size. Escaped bytes become
 * those bytes again, so a file name is the one on disk. */
size_t py_text(struct py_reader *reader, uintptr_t object, uint8_t *out, size_t capacity);

/* The lowest 30 bits of a positive int; 0 for any other object. */
uint32_t py_small_number(struct py_reader *reader, uintptr_t object);

/* How many entries a dict has ever been given since it last grew. A cheap sign of change. */
size_t py_dict_entries(struct py_reader *reader, uintptr_t dict);

/* These search in order, so they cost a read for each key. 0 if there is none by that name. */
uintptr_t py_dict_get(struct py_reader *reader, uintptr_t dict, const char *name);
uintptr_t py_attribute(struct py_reader *reader, uintptr_t object, const char *name);

/* The entries of a dict, or of an object's attributes, in the order in which they were made. */
struct py_entries {
    uintptr_t first_key, values;
    size_t count, stride;
};

struct py_entries py_entries_of_dict(struct py_reader *reader, uintptr_t dict);
struct py_entries py_entries_of_object(struct py_reader *reader, uintptr_t object);
bool py_entry_is(struct py_reader *reader, const struct py_entries *entries, size_t index,
                 struct span name);
uintptr_t py_entry_value(struct py_reader *reader, const struct py_entries *entries, size_t index);

/* 0 for what is no tuple, and past the end of one. */
size_t py_tuple_size(struct py_reader *reader, uintptr_t tuple);
uintptr_t py_tuple_item(struct py_reader *reader, uintptr_t tuple, size_t index);

/* Where a str is among a tuple's first items, or -1. */
int32_t py_tuple_find(struct py_reader *reader, uintptr_t tuple, const char *name);

/* As much as fits, not terminated; returns the size. */
size_t py_type_name(struct py_reader *reader, uintptr_t type, uint8_t *name, size_t capacity);
