/* Reading one greenlet of greenlet 2 or 3. An address here is that of the C++ object behind the
 * Python one, unless its name says `object`. */
#pragma once

#include "python/frame.h"

/* The C++ objects of every release lie between these sizes. */
#define GREENLET_MIN_SIZE 128
#define GREENLET_MAX_SIZE 384

/* Byte offsets, which differ by release and by Python. All 0 until they are found. */
struct py_greenlet_layout {
    /* The Python object, and the state of the C stack. */
    uint16_t object, stack;
    /* Where a main greenlet has its thread's state, and any other has its main greenlet. */
    uint16_t thread, main;
};

/* The part of a suspended greenlet's C stack that has been moved to the heap. */
struct py_saved_stack {
    uintptr_t start, size, copy;
};

struct py_greenlet {
    uintptr_t object, main_object, parent_object;
    /* Its innermost frame object, while it is suspended. */
    uintptr_t frame_object;
    struct py_saved_stack saved;
    /* It has started and has not ended. */
    bool is_active;
};

/* False unless a thread's main greenlet is there, laid out in a way that is known. */
bool py_greenlet_find_layout(struct py_reader *reader, uintptr_t main,
                             struct py_greenlet_layout *layout);

bool py_greenlet_read(struct py_reader *reader, struct py_greenlet_layout layout, uintptr_t address,
                      struct py_greenlet *greenlet);

/* 0 unless the object is a greenlet. */
uintptr_t py_greenlet_of(struct py_reader *reader, struct py_greenlet_layout layout,
                         uintptr_t object);

/* The one that runs on a main greenlet's thread; 0 once the thread has ended. */
uintptr_t py_greenlet_current_object(struct py_reader *reader, struct py_greenlet_layout layout,
                                     uintptr_t main);

/* The innermost frame of a suspended greenlet, or 0. */
uintptr_t py_greenlet_frame(struct py_reader *reader, const struct py_greenlet *greenlet);
