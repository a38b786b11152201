/* Which thread state a thread runs when it has one in each of several interpreters.
 *
 * A state's own record of its thread is of the one that made it, which in uWSGI is another. From
 * 3.10 a running state points into the C stack of its thread, which tells for certain. */
#pragma once

#include "python/object.h"

struct py_thread_identity {
    uintptr_t handle;
    /* Empty if unknown. */
    struct py_extent stack;
};

bool py_has_subinterpreters(struct py_reader *reader);

/* 0 unless the state has frames on this thread; otherwise the higher, the further in it is. */
uintptr_t py_state_depth(struct py_reader *reader, uintptr_t state,
                         struct py_thread_identity thread);

/* Reads every state. 0 if none has frames on this thread. */
uintptr_t py_innermost_state(struct py_reader *reader, struct py_thread_identity thread);
