/* Numbers the code objects that samples have seen, and copies each to the sampler thread once.
 *
 * A number stands until its code object is freed or the sampler retires it, so a reused address is
 * never mistaken, and a known code object is not read again.
 *
 * Context: anywhere. */
#pragma once

#include "python/reader.h"

/* Wraps the code type's destructor. Call once, before Python runs. */
void code_registry_watch_frees(void);

/* Before Python starts again: it may have released code objects' memory without destroying them. */
void code_registry_forget_all(void);

struct known_code {
    /* NO_SLOT if no code object is there or there is no room. */
    int32_t slot;
    bool is_coroutine;
};

struct known_code code_registry_find(struct py_reader *reader, uintptr_t address);

/* Context: the sampler thread. Takes a slot out of use, until the caller sets it to ADDRESS_FREE.
 * False if another thread is changing it just now. */
bool code_registry_retire(int32_t slot);

/* True while the code object that was given this slot has not been freed or retired. */
bool code_registry_holds(int32_t slot, uintptr_t address);
