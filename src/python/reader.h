/* Reading a running interpreter's memory, where any pointer may be stale or garbage.
 *
 * Context: nothing in python/ allocates, locks or writes to the interpreter, so it runs wherever
 * its reader does, signal handlers included. */
#pragma once

#include "python/layout.h"

enum py_type {
    TYPE_CODE,
    TYPE_FRAME,
    TYPE_FUNCTION,
    TYPE_METHOD,
    TYPE_OBJECT,
    TYPE_TEXT,
    TYPE_BYTES,
    TYPE_DICT,
    TYPE_SET,
    TYPE_TUPLE,
    TYPE_CELL,
    TYPE_GENERATOR,
    TYPE_COROUTINE,
    TYPE_ASYNC_GENERATOR,
    TYPE_COUNT
};

/* One loaded interpreter. */
struct py_runtime {
    const struct py_layout *layout;
    /* The layout's offsets, corrected by those that the interpreter publishes. */
    struct py_offsets at;
    uintptr_t address;
    uintptr_t types[TYPE_COUNT];
};

/* How far the pointers that are being followed may lead, for a reader that skips some checks. */
enum py_reach {
    REACH_FRAMES,
    /* What locals refer to, which another thread may be changing or freeing. */
    REACH_OBJECTS,
};

struct py_extent {
    uintptr_t address;
    size_t size;
};

static inline bool py_extent_covers(struct py_extent extent, uintptr_t address, size_t size)
{
    return address - extent.address < extent.size &&
           size <= extent.size - (address - extent.address);
}

struct py_reader {
    const struct py_runtime *runtime;
    /* All or nothing. */
    bool (*read)(struct py_reader *reader, uintptr_t address, void *out, size_t size);
    /* Drops what it has cached. NULL for a reader that keeps nothing. */
    void (*refresh)(struct py_reader *reader);
    /* Where a stack goes on after its outermost frame, or 0. NULL but for greenlet_chain.h. */
    uintptr_t (*find_caller)(struct py_reader *reader);
    enum py_reach reach;
    /* Its state, when a thread reads its own frames; otherwise 0. */
    uintptr_t thread;
    /* Where such a thread has its newest frames and its state, which can be read in place;
     * otherwise empty. */
    struct py_extent data_stack, c_stack, thread_state;
};

static inline bool py_is_in_place(const struct py_reader *reader, uintptr_t address, size_t size)
{
    return py_extent_covers(reader->data_stack, address, size) ||
           py_extent_covers(reader->c_stack, address, size) ||
           py_extent_covers(reader->thread_state, address, size);
}

/* These two give 0 for a null object, an absent field and unreadable memory. */
static inline uintptr_t py_word(struct py_reader *reader, uintptr_t object, int32_t offset)
{
    uintptr_t word;
    bool known = object && offset != PY_ABSENT;
    return known && reader->read(reader, object + offset, &word, sizeof word) ? word : 0;
}

static inline int32_t py_int(struct py_reader *reader, uintptr_t object, int32_t offset)
{
    int32_t value;
    bool known = object && offset != PY_ABSENT;
    return known && reader->read(reader, object + offset, &value, sizeof value) ? value : 0;
}

static inline uintptr_t py_type_of(struct py_reader *reader, uintptr_t object)
{
    return py_word(reader, object, reader->runtime->at.object_type);
}

static inline bool py_is(struct py_reader *reader, uintptr_t object, enum py_type type)
{
    return py_type_of(reader, object) == reader->runtime->types[type];
}

/* From 3.14, references on the value stack carry tags in their low bits. */
static inline uintptr_t py_untag(uintptr_t reference)
{
    return reference & ~(uintptr_t)3;
}
