/* Reads the stack of a thread that goes on running meanwhile. */
#pragma once

#include "outside/subject.h"

struct glimpse {
    /* Its stack is 0 if the thread has no Python frames. */
    struct loop_sighting seen;
    bool has_state, holds_gil, collecting, calls_native;
};

/* False if the frames were caught changing at every attempt. */
bool glimpse_thread(struct subject *subject, struct outside_thread *thread, int64_t now_ns,
                    struct glimpse *glimpse);

/* The stack on which a task's coroutine is suspended, or 0. */
uint32_t glimpse_task(struct subject *subject, uintptr_t coroutine, int64_t now_ns);
