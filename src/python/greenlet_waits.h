/* Which greenlets count as waiting. Those that do not are running or dead, or are a hub, or are
 * counted already: a caller is on its child's stack, and one that awaits belongs to an asyncio
 * task.
 */
#pragma once

#include "python/greenlet_chain.h"

#define GREENLETS_UNREADABLE_NOTICE                                                                \
    "greenlets are not counted, and stacks end where one starts: this release of greenlet fails "  \
    "the self-check; try greenlet 3 or a newer pytop"

/* One count. Start with the first three fields set, and the rest zeroed. */
struct py_greenlet_waits {
    struct py_greenlet_layout layout;
    /* Optional: greenlet itself does not know that a fork has left a thread behind. */
    bool (*has_thread)(const void *context, uintptr_t main);
    const void *context;
    /* Suspended greenlets that made sense, and that did not. */
    size_t sound, unsound;
    /* Thousands of greenlets are much alike, so each of these spares the next some reads. */
    uintptr_t live_main_object, hub_object, plain_type, plain_root;
    struct py_wait_site {
        uintptr_t code;
        int32_t instruction;
        bool is_counted;
    } sites[64];
};

/* If the greenlet is waiting, its innermost frame, to be walked with `chain->reader`; else 0. */
uintptr_t py_greenlet_waiting_frame(struct py_greenlet_waits *waits, struct py_reader *reader,
                                    uintptr_t address, struct py_greenlet_chain *chain);

/* Whether a count speaks against the layout. One can by chance, as greenlets switch meanwhile. */
static inline bool py_greenlet_waits_failed(const struct py_greenlet_waits *waits)
{
    return !waits->layout.stack || (waits->unsound && !waits->sound);
}

/* After this many failed counts in a row, say so. */
#define MAX_GREENLET_FAILURES 16
