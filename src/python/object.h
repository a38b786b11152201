/* Reading strings, dictionaries and attributes. */
#pragma once

#include "python/reader.h"

/* Bytes in the interpreter's memory. */
struct py_extent {
    uintptr_t address;
    size_t size;
};

/* Empty if the object is not bytes. */
struct py_extent py_bytes(struct py_reader *reader, uintptr_t object);

/* As much of a str as fits, in UTF-8 and not terminated; returns the size. Escaped bytes become
 * those bytes again, so a file name is the one on disk. */
size_t py_text(struct py_reader *reader, uintptr_t object, uint8_t *out, size_t capacity);

/* How many entries a dict has ever been given since it last grew. A cheap sign of change. */
size_t py_dict_entries(struct py_reader *reader, uintptr_t dict);

/* These search in order, so they cost a read for each key. 0 if there is none by that name. */
uintptr_t py_dict_get(struct py_reader *reader, uintptr_t dict, const char *name);
uintptr_t py_attribute(struct py_reader *reader, uintptr_t object, const char *name);
