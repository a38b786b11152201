/* Numbers the code objects that samples have seen, and copies each to the sampler thread once.
 *
 * A number stands until its code object is freed, so a reused address is never mistaken, and a
 * known code object is never read again.
 *
 * Context: anywhere. */
#pragma once

#include "python/reader.h"

/* Wraps the code type's destructor. Call once, before Python runs. */
void code_registry_watch_frees(void);

struct known_code {
    /* NO_SLOT if no code object is there or there is no room. */
    int32_t slot;
    bool is_coroutine;
};

struct known_code code_registry_find(struct py_reader *reader, uintptr_t address);
