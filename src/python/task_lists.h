/* From 3.14, asyncio keeps its C tasks in a linked list for each thread. This finds where. */
#pragma once

#include "python/reader.h"

struct py_task_lists {
    /* _asyncio.Task; 0 where there are no lists. */
    uintptr_t task_type;
    /* Offsets in a task; and of the heads, in a thread's state and in an interpreter's. The
     * interpreter takes over the tasks of threads that have ended. */
    int32_t task_coroutine, task_node, thread_head, interp_head;
};

/* As _asyncio publishes them, or else as the layout's table has them. */
struct py_task_lists py_task_lists_find(struct py_reader *reader, uintptr_t task_type);
