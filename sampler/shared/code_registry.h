/* Numbers the code objects that samples have seen, and copies each to the sampler thread once.
 *
 * A number stands until its code object is freed or the sampler retires it, so a reused address is
 * never mistaken, and a known code object is not read again.
 *
 * Context: anywhere. */
#pragma once

#include "python/labels.h"
#include "sampler/shared/process.h"

/* True if its tables were too large to copy, so that the sampler reads them where they lie. */
bool code_registry_is_read_in_place(struct shared *shared, uintptr_t address);

/* Around a code object's destructor. The second takes what the first gave, or NO_SLOT. */
int32_t code_registry_begin_free(struct shared *shared, uintptr_t address);
void code_registry_end_free(struct shared *shared, int32_t mark);

/* Before Python starts again: it may have released code objects' memory without destroying them. */
void code_registry_forget_all(struct shared *shared);

struct known_code {
    /* NO_SLOT if no code object is there or there is no room. */
    int32_t slot;
    bool is_coroutine, names_label;
};

struct known_code code_registry_find(const struct process *process, struct py_reader *reader,
                                     uintptr_t address);

struct label_site code_registry_label_site(struct shared *shared, struct known_code code);

/* Whether the slot's code is a generator's or a coroutine's. */
bool code_registry_is_resumable(struct shared *shared, int32_t slot);

/* Context: the sampler thread. Takes a slot out of use, until the caller sets it to ADDRESS_FREE.
 * False if another thread is changing it just now. */
bool code_registry_retire(struct shared *shared, int32_t slot);

/* True while the code object that was given this slot has not been freed or retired. */
bool code_registry_holds(struct shared *shared, int32_t slot, uintptr_t address);
