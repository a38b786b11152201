#include "python/task_lists.h"

#define WORD ((int32_t)sizeof(uintptr_t))
/* More than the data of an executable that has _asyncio built in. */
#define MAX_SEARCH_SIZE (4 << 20)
#define MAX_THREAD_SIZE (1 << 20)

/* The section .AsyncioDebug. */
struct published {
    uint64_t task_size, task_name, task_awaited_by, task_is_task, task_awaited_by_is_set;
    uint64_t task_coroutine, task_node;
    uint64_t interp_size, interp_head;
    uint64_t thread_size, running_loop, running_task, thread_head;
};

static bool is_published(const struct published *found, const struct py_offsets *at)
{
    return found->interp_size == (uint64_t)at->interp_size &&
           found->interp_head < found->interp_size && found->task_coroutine < found->task_size &&
           found->task_node < found->task_size && found->thread_head < found->thread_size &&
           found->thread_size < MAX_THREAD_SIZE;
}

/* The section has no symbol, section headers are not loaded, and the file may be gone. But linkers
 * put it after the module's data, which holds the table of Task's methods, and it is known by two
 * sizes: a task's and an interpreter's. */
struct py_task_lists py_task_lists_find(struct py_reader *reader, uintptr_t task_type)
{
    const struct py_offsets *at = &reader->runtime->at;
    int32_t task_size = py_int(reader, task_type, at->type_size);
    uintptr_t start = py_word(reader, task_type, at->type_methods);
    uint64_t word;
    for (uintptr_t place = start;
         start && place < start + MAX_SEARCH_SIZE && reader->read(reader, place, &word, WORD);
         place += WORD) {
        struct published found;
        if (word == (uint64_t)task_size && reader->read(reader, place, &found, sizeof found) &&
            is_published(&found, at))
            return (struct py_task_lists){task_type, (int32_t)found.task_coroutine,
                                          (int32_t)found.task_node, (int32_t)found.thread_head,
                                          (int32_t)found.interp_head};
    }
    /* A task ends with its coroutine, name, context and node; free-threaded, with one word more. */
    int32_t node = task_size - (reader->runtime->layout->free_threaded ? 3 : 2) * WORD;
    return (struct py_task_lists){task_type, node - 3 * WORD, node, at->thread_tasks, PY_ABSENT};
}
