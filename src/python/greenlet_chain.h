/* A stack that goes on from a greenlet to the one that called it.
 *
 * A parent is a caller only while it is suspended in a call on that child, such as
 * `child.switch()`. The hub of gevent or eventlet only takes turns between greenlets: it calls
 * none, and none calls it.
 */
#pragma once

#include "python/greenlet.h"

/* A reader for walking such a stack. From 3.12 some frames lie on the C stack, and it finds those
 * of a suspended greenlet where they were saved. */
struct py_greenlet_chain {
    struct py_reader reader;
    /* The second is for pointers that may be stale. */
    struct py_reader *memory, *wary;
    struct py_greenlet_layout layout;
    /* The thread's main greenlet, until the running one has been looked up. */
    uintptr_t main;
    /* The one whose frames are being read. */
    struct py_greenlet greenlet;
    unsigned length;
};

/* For the running stack of the thread that has this main greenlet. */
struct py_reader *py_greenlet_chain_of_thread(struct py_greenlet_chain *chain,
                                              struct py_reader *memory, struct py_reader *wary,
                                              struct py_greenlet_layout layout, uintptr_t main);

struct py_reader *py_greenlet_chain_of_suspended(struct py_greenlet_chain *chain,
                                                 struct py_reader *memory,
                                                 struct py_greenlet_layout layout,
                                                 const struct py_greenlet *greenlet);

/* What a frame's call may be on: the values on its stack, and the objects that they are bound to.
 * Some are left from earlier calls. Returns how many. */
#define MAX_CALL_OBJECTS 32
size_t py_greenlet_call_objects(struct py_reader *wary, uintptr_t frame, uintptr_t code,
                                uintptr_t objects[MAX_CALL_OBJECTS]);

/* gevent's hub is known by its class. eventlet's is a plain greenlet, known by its code. */
bool py_greenlet_is_gevent_hub(struct py_reader *reader, uintptr_t object);
bool py_greenlet_is_eventlet_code(struct py_reader *reader, uintptr_t code, bool of_hub);
