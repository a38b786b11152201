#include "dump/tasks.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/json_text.h"
#include "dump/codes.h"
#include "dump/threads.h"
#include "dump/values.h"
#include "python/tasks.h"

#define WORD ((int32_t)sizeof(uintptr_t))
#define MAX_TASK_WORDS 40
#define ATTEMPTS 8

struct found_tasks {
    ARRAY(struct py_task) all;
    /* The coroutine of each, by the task's address. */
    struct map coroutines;
};

static bool note_task(void *context, uintptr_t task, uintptr_t coroutine)
{
    struct found_tasks *found = context;
    if (coroutine && !map_get(&found->coroutines, task)) {
        ARRAY_PUSH(found->all, (struct py_task){task, coroutine});
        map_set(&found->coroutines, task, (int64_t)coroutine);
    }
    return true;
}

/* A C task keeps the future that it awaits just before its coroutine, and its name just after. */
static uintptr_t field_of(struct py_reader *reader, struct py_task task, const char *attribute,
                          int32_t distance)
{
    if (py_attribute(reader, task.address, "_coro") == task.coroutine)
        return py_attribute(reader, task.address, attribute);
    for (int32_t at = inspection_fields(reader); at < MAX_TASK_WORDS * WORD; at += WORD)
        if (py_word(reader, task.address, at) == task.coroutine)
            return py_word(reader, task.address, at + distance * WORD);
    return 0;
}

/* From 3.12 a default name is only its number until someone asks for it. */
static char *name_of(struct py_reader *reader, struct py_task task)
{
    uintptr_t name = field_of(reader, task, "_name", 1);
    uint64_t number = values_number(reader, name);
    return number ? alloc_format("Task-%" PRIu64, number) : values_text(reader, name);
}

static uintptr_t frame_of(struct py_reader *reader, uintptr_t coroutine)
{
    const struct py_offsets *at = &reader->runtime->at;
    return at->generator_state == PY_ABSENT ? py_word(reader, coroutine, at->generator_frame)
                                            : coroutine + at->generator_frame;
}

/* CPython numbers that state just below those of suspension. */
static bool read_unstarted(struct py_reader *reader, uintptr_t coroutine, struct py_frame *frame)
{
    const struct py_offsets *at = &reader->runtime->at;
    if (!py_frame_read(reader, frame_of(reader, coroutine), frame))
        return false;
    return at->generator_state == PY_ABSENT
               ? frame->instruction < 0
               : (int8_t)py_int(reader, coroutine, at->generator_state) == at->state_suspended - 1;
}

static void read_suspended(struct inspection *inspection, uintptr_t coroutine,
                           struct dump_stack *stack)
{
    struct py_frame frame;
    while (stack->count < MAX_AWAIT_DEPTH &&
           py_await_step(inspection_reader(inspection), &coroutine, &frame) &&
           threads_add_frame(inspection, stack, &frame))
        continue;
    for (size_t i = 0; i < stack->count / 2; i++) {
        struct dump_frame outer = stack->items[i];
        stack->items[i] = stack->items[stack->count - 1 - i];
        stack->items[stack->count - 1 - i] = outer;
    }
}

/* The innermost frames of the thread that runs it; empty if none does. It owns nothing. */
static struct dump_stack running_part(const struct map *running, uintptr_t frame)
{
    const struct dump_thread *thread = (const struct dump_thread *)map_get(running, frame);
    struct dump_stack part = {.items = thread ? thread->stack.items : NULL};
    while (thread && part.items[part.count++].address != frame)
        continue;
    return part;
}

/* NULL for one that has finished. */
static json_t *task_json(struct inspection *inspection, const struct found_tasks *found,
                         const struct map *running, struct py_task task)
{
    struct py_reader *reader = inspection_reader(inspection);
    struct dump_stack own = {0}, part = running_part(running, frame_of(reader, task.coroutine));
    struct py_frame frame;
    if (!part.count)
        read_suspended(inspection, task.coroutine, &own);
    const char *state = part.count ? "running" : own.count ? "waiting" : "new";
    if (!part.count && !own.count &&
        !(read_unstarted(reader, task.coroutine, &frame) &&
          threads_add_frame(inspection, &own, &frame)))
        return NULL;
    json_t *frames = json_array();
    codes_add_frames(frames, part.count ? &part : &own);
    threads_free_stack(&own);
    char *name = name_of(reader, task);
    json_t *object =
        json_pack("{so ss so}", "name", json_from_text(name), "state", state, "frames", frames);
    free(name);
    struct py_task awaited = {.address = field_of(reader, task, "_fut_waiter", -1)};
    awaited.coroutine = (uintptr_t)map_get(&found->coroutines, awaited.address);
    if (awaited.coroutine) {
        char *other = name_of(reader, awaited), *words = alloc_format("task %s", other);
        json_object_set_new(object, "waits_for", json_from_text(words));
        free(words);
        free(other);
    }
    return object;
}

static struct map map_running_frames(const struct inspection *inspection)
{
    struct map running = {0};
    for (size_t i = 0; i < inspection->threads.count; i++) {
        const struct dump_thread *thread = &inspection->threads.items[i];
        for (size_t depth = 0; depth < thread->stack.count; depth++) {
            const struct dump_frame *frame = &thread->stack.items[depth];
            if (frame->code && frame->code->header.flags & CODE_FLAG_COROUTINE)
                map_set(&running, frame->address, (intptr_t)thread);
        }
    }
    return running;
}

static int compare_names(const void *left, const void *right)
{
    return strverscmp(json_text_at(*(json_t *const *)left, "name"),
                      json_text_at(*(json_t *const *)right, "name"));
}

/* False if they changed at every attempt. */
static bool find_tasks(struct inspection *inspection, struct found_tasks *found)
{
    struct py_task_index *index = alloc_zeroed(1, sizeof *index);
    enum py_tasks_outcome outcome = TASKS_INTERRUPTED;
    for (int attempt = 0; outcome == TASKS_INTERRUPTED && attempt < ATTEMPTS; attempt++) {
        found->all.count = 0;
        map_free(&found->coroutines);
        struct py_reader *reader = attempt ? page_reader_begin_sparse(&inspection->remote.cache)
                                           : remote_begin(&inspection->remote);
        outcome = py_tasks_visit(reader, index, note_task, found);
    }
    free(index);
    return outcome == TASKS_COUNTED;
}

/* A C task's first field is its loop. */
static struct dump_thread *thread_of(struct inspection *inspection, struct py_task task)
{
    struct py_reader *reader = inspection_reader(inspection);
    uintptr_t loop = py_attribute(reader, task.address, "_loop")
                         ?: py_word(reader, task.address, inspection_fields(reader));
    uint64_t handle = values_number(reader, py_attribute(reader, loop, "_thread_id"));
    return (struct dump_thread *)map_get(&inspection->by_handle, handle);
}

void tasks_visit_suspended(struct inspection *inspection, task_visitor *visit, void *context)
{
    struct found_tasks found = {0};
    find_tasks(inspection, &found);
    for (size_t i = 0; i < found.all.count; i++) {
        struct dump_thread *thread = thread_of(inspection, found.all.items[i]);
        if (!thread || thread->state != THREAD_WAIT_LOCK)
            continue;
        struct dump_stack stack = {0};
        read_suspended(inspection, found.all.items[i].coroutine, &stack);
        visit(context, thread, &stack);
        threads_free_stack(&stack);
    }
    map_free(&found.coroutines);
    free(found.all.items);
}

json_t *dump_tasks(struct inspection *inspection)
{
    struct found_tasks found = {0};
    json_t *list = find_tasks(inspection, &found) ? json_array() : NULL;
    struct map running = map_running_frames(inspection);
    json_t **objects = alloc_zeroed(found.all.count + 1, sizeof(void *));
    size_t count = 0;
    for (size_t i = 0; list && i < found.all.count; i++) {
        /* One that was caught running, but is on no thread's stack, is suspended a moment later. */
        json_t *object = NULL;
        for (int attempt = 0; !object && attempt < 2; attempt++) {
            if (attempt)
                remote_begin(&inspection->remote);
            object = task_json(inspection, &found, &running, found.all.items[i]);
        }
        if (object)
            objects[count++] = object;
    }
    qsort(objects, count, sizeof(void *), compare_names);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, objects[i]);
    free(objects);
    map_free(&running);
    map_free(&found.coroutines);
    free(found.all.items);
    return list;
}
