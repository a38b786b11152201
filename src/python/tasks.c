#include "python/tasks.h"

#include "python/runtime.h"

#define WORD ((int32_t)sizeof(uintptr_t))
#define MAX_TASKS (1 << 20)
#define MAX_TASK_WORDS 40
/* From 3.14 a C task ends with its coroutine, name, context and list node. */
#define COROUTINE_FROM_NODE (-3 * WORD)

static uintptr_t main_interpreter(struct py_reader *reader)
{
    uintptr_t last = 0, next = py_first_interpreter(reader);
    for (int i = 0; next && i < 1024; i++) {
        last = next;
        next = py_word(reader, last, reader->runtime->at.interp_next);
    }
    return last;
}

static void find_weak_set(struct py_reader *reader, struct py_task_index *index)
{
    const struct py_runtime *runtime = reader->runtime;
    uintptr_t modules = py_word(reader, main_interpreter(reader), runtime->at.interp_modules);
    size_t entries = py_dict_entries(reader, modules);
    if (entries == index->modules_searched)
        return;
    uintptr_t module = py_dict_get(reader, modules, "asyncio.tasks");
    const char *name = runtime->layout->minor < 12 ? "_all_tasks" : "_scheduled_tasks";
    index->weak_set = py_attribute(reader, py_attribute(reader, module, name), "data");
    /* A module that is still being imported is worth another look. */
    index->modules_searched = module ? 0 : entries;
}

/* The C task's struct is in no header, but it points to only one coroutine. */
static uintptr_t coroutine_of(struct py_reader *reader, struct py_task_index *index, uintptr_t task)
{
    if (index->coroutine_offset) {
        uintptr_t coroutine = py_word(reader, task, index->coroutine_offset);
        if (py_is(reader, coroutine, TYPE_COROUTINE))
            return coroutine;
    }
    int32_t size = py_int(reader, py_type_of(reader, task), reader->runtime->at.type_size);
    for (int32_t offset = 2 * WORD; offset < size && offset < MAX_TASK_WORDS * WORD; offset += WORD)
        if (py_is(reader, py_word(reader, task, offset), TYPE_COROUTINE)) {
            index->coroutine_offset = offset;
            return py_word(reader, task, offset);
        }
    return py_attribute(reader, task, "_coro");
}

static bool visit_set(struct py_reader *reader, struct py_task_index *index, py_task_visitor *visit,
                      void *context)
{
    const struct py_offsets *at = &reader->runtime->at;
    size_t slots = py_word(reader, index->weak_set, at->set_mask) + 1;
    uintptr_t table = py_word(reader, index->weak_set, at->set_table);
    struct {
        uintptr_t key;
        intptr_t hash;
    } entries[256];
    for (size_t first = 0; first < slots && first < 4 * (size_t)MAX_TASKS;
         first += COUNT_OF(entries)) {
        size_t count = slots - first < COUNT_OF(entries) ? slots - first : COUNT_OF(entries);
        if (!reader->read(reader, table + first * sizeof *entries, entries,
                          count * sizeof *entries))
            break;
        for (size_t i = 0; i < count; i++) {
            /* A hash of -1 marks a removed entry. */
            uintptr_t reference = entries[i].hash == -1 ? 0 : entries[i].key;
            uintptr_t task = py_word(reader, reference, at->weakref_target);
            if (task && !visit(context, coroutine_of(reader, index, task)))
                return false;
        }
    }
    return true;
}

static void visit_thread_lists(struct py_reader *reader, py_task_visitor *visit, void *context)
{
    struct py_thread_cursor cursor = {0};
    size_t visited = 0;
    for (uintptr_t thread; (thread = py_next_thread(reader, &cursor));) {
        uintptr_t head = thread + reader->runtime->at.thread_tasks;
        for (uintptr_t node = py_word(reader, head, 0); node && node != head;
             node = py_word(reader, node, 0))
            if (++visited > MAX_TASKS ||
                !visit(context, py_word(reader, node, COROUTINE_FROM_NODE)))
                return;
    }
}

bool py_tasks_visit(struct py_reader *reader, struct py_task_index *index, py_task_visitor *visit,
                    void *context)
{
    if (!py_is(reader, index->weak_set, TYPE_SET))
        find_weak_set(reader, index);
    if (!py_is(reader, index->weak_set, TYPE_SET))
        return false;
    if (visit_set(reader, index, visit, context) && reader->runtime->at.thread_tasks != PY_ABSENT)
        visit_thread_lists(reader, visit, context);
    return true;
}

static bool is_resumable(struct py_reader *reader, uintptr_t object)
{
    const uintptr_t *types = reader->runtime->types;
    uintptr_t type = py_type_of(reader, object);
    return type == types[TYPE_COROUTINE] || type == types[TYPE_GENERATOR] ||
           type == types[TYPE_ASYNC_GENERATOR];
}

/* The address after the last value of a frame; before 3.11, 0 unless the frame is suspended. */
static uintptr_t stack_top(struct py_reader *reader, uintptr_t frame)
{
    const struct py_offsets *at = &reader->runtime->at;
    int minor = reader->runtime->layout->minor;
    if (minor == 9 || minor >= 14)
        return py_word(reader, frame, at->frame_stack_top);
    intptr_t depth = py_int(reader, frame, at->frame_stack_top);
    uintptr_t base =
        minor == 10 ? py_word(reader, frame, at->frame_values) : frame + at->frame_locals;
    return depth > 0 ? base + depth * WORD : 0;
}

/* What `async for` and `__await__` hand out wraps the coroutine in its first field. */
static uintptr_t awaited_by(struct py_reader *reader, uintptr_t top)
{
    uintptr_t awaited = py_word(reader, top, -WORD);
    /* From 3.15 a null or an index lies above it. */
    if (!py_untag(awaited) || (awaited & 3) == 3)
        awaited = py_word(reader, top, -2 * WORD);
    awaited = py_untag(awaited);
    return is_resumable(reader, awaited)
               ? awaited
               : py_word(reader, awaited, reader->runtime->at.object_type + WORD);
}

bool py_await_step(struct py_reader *reader, uintptr_t *coroutine, struct py_frame *frame)
{
    const struct py_offsets *at = &reader->runtime->at;
    if (!is_resumable(reader, *coroutine))
        return false;
    uintptr_t address = *coroutine + at->generator_frame;
    if (at->generator_state == PY_ABSENT) {
        address = py_word(reader, address, 0);
    } else {
        int8_t state = (int8_t)py_int(reader, *coroutine, at->generator_state);
        if (state != at->state_suspended && state != at->state_awaiting)
            return false;
    }
    uintptr_t top = stack_top(reader, address);
    if (!top || !py_frame_read(reader, address, frame) || frame->instruction < 0)
        return false;
    *coroutine = awaited_by(reader, top);
    return true;
}
