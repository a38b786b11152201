/* Reads the stack of a thread that goes on running meanwhile. */
#pragma once

#include "outside/tracee.h"

struct snapshot {
    /* Its stack is 0 if the thread has no Python frames. */
    struct loop_sample seen;
    bool has_state, holds_gil, collecting, calls_native;
};

/* False if the frames were caught changing at every attempt. */
bool snapshot_thread(struct tracee *tracee, struct outside_thread *thread, int64_t now_ns,
                     struct snapshot *snapshot);

/* The stack on which a task's coroutine is suspended, or 0. */
uint32_t snapshot_task(struct tracee *tracee, uintptr_t task, uintptr_t coroutine, int64_t now_ns);

/* The stack on which a greenlet is suspended, or 0. */
uint32_t snapshot_greenlet(struct tracee *tracee, struct py_reader *walker, uintptr_t frame,
                           int64_t now_ns);

/* Notices that the program has imported pytop. */
void snapshot_look_for_regions(struct tracee *tracee);
