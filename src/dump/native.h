/* The C frames of a thread that is in native code. */
#pragma once

#include "dump/inspection.h"
#include "symbols/unwinder.h"

/* Start with it zeroed. */
struct native_reader {
    struct unwinder *unwinder;
    struct module_map modules;
};

/* Appends them to `list`, innermost first. `watched` is the profile's thread, or NULL. */
void native_add_frames(struct native_reader *native, struct inspection *inspection,
                       const struct dump_thread *thread, const struct thread *watched,
                       json_t *list);
void native_close(struct native_reader *native);
