/* Finding asyncio's tasks, and the frames in which each is suspended. */
#pragma once

#include "python/frame.h"
#include "python/task_lists.h"

#define PY_TASK_BATCH 16384

/* What earlier searches found. Start with it zeroed. */
struct py_task_index {
    uintptr_t weak_set;
    size_t modules_searched;
    int32_t coroutine_offset;
    struct py_task_lists lists;
    /* asyncio is loaded, or whether it is cannot be told. */
    bool is_expected;
    /* In a row. After one, use a sparse reader: whole pages are older by the time they are used. */
    int failures;
    struct py_task {
        uintptr_t address, coroutine;
    } batch[PY_TASK_BATCH];
    size_t batched;
};

enum py_tasks_outcome {
    /* Every task was visited. There are none until asyncio is loaded. */
    TASKS_COUNTED,
    /* The visitor stopped, or a list changed meanwhile: keep the last count, and try again. */
    TASKS_INTERRUPTED,
    /* That has happened time after time: show no count, and say so. */
    TASKS_UNREADABLE,
};

#define TASKS_UNREADABLE_NOTICE                                                                    \
    "asyncio's tasks are not counted: they fail the self-check on this Python; try a newer pytop"

/* Returns false to stop. */
typedef bool py_task_visitor(void *context, uintptr_t task, uintptr_t coroutine);

/* Visits every task of the main interpreter. */
enum py_tasks_outcome py_tasks_visit(struct py_reader *reader, struct py_task_index *index,
                                     py_task_visitor *visit, void *context);

/* 0 unless it is a C task. `hint` is where the last one kept it, or 0. */
uintptr_t py_task_coroutine(struct py_reader *reader, uintptr_t task, int32_t *hint);

/* The task that awaits a future, if one does; otherwise any word. */
uintptr_t py_future_waiter(struct py_reader *reader, uintptr_t future);
/* The same for one that the task gave to asyncio.wait when it had one callback; otherwise 0. */
uintptr_t py_future_waiter_through_wait(struct py_reader *reader, uintptr_t future);

/* A walk of a task takes no more steps than this. */
#define MAX_AWAIT_DEPTH 64

/* Reads the frame of a suspended coroutine or generator, and moves `coroutine` on to the one that
 * it awaits. False when it is running, finished or something else, such as a future. */
bool py_await_step(struct py_reader *reader, uintptr_t *coroutine, struct py_frame *frame);
