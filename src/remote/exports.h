/* The symbols that a loaded ELF module exports, read from memory. No file is needed, so it may have
 * been replaced, or lie in another mount namespace. */
#pragma once

#include "python/object.h"

struct exports {
    uintptr_t bias, symbols, names, gnu_hash, hash;
    /* Its largest writable segment. */
    struct py_extent data;
};

/* False unless a 64-bit dynamic module starts there. */
bool exports_open(struct exports *exports, struct py_reader *reader, uintptr_t start);

/* Its address is 0 unless the module defines it. */
struct py_extent exports_find(const struct exports *exports, struct py_reader *reader,
                              const char *name);
