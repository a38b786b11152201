/* Finding asyncio's tasks, and the frames in which each is suspended. */
#pragma once

#include "python/frame.h"

/* What earlier searches found. Start with it zeroed. */
struct py_task_index {
    uintptr_t weak_set;
    size_t modules_searched;
    int32_t coroutine_offset;
};

/* Returns false to stop. */
typedef bool py_task_visitor(void *context, uintptr_t coroutine);

/* Visits the coroutine of every task of the main interpreter. False if asyncio is not loaded. */
bool py_tasks_visit(struct py_reader *reader, struct py_task_index *index, py_task_visitor *visit,
                    void *context);

/* Reads the frame of a suspended coroutine or generator, and moves `coroutine` on to the one that
 * it awaits. False when it is running, finished or something else, such as a future. */
bool py_await_step(struct py_reader *reader, uintptr_t *coroutine, struct py_frame *frame);
