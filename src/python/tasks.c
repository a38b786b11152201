#include "python/tasks.h"

#include "python/runtime.h"

#define WORD ((int32_t)sizeof(uintptr_t))
#define MAX_TASKS (1 << 20)
#define MAX_TASK_WORDS 40
#define MAX_BASES 64
/* Lists change while they are read, so only so many failures in a row show a fault. */
#define MAX_FAILURES 8

static void find_module(struct py_reader *reader, struct py_task_index *index)
{
    const struct py_runtime *runtime = reader->runtime;
    uintptr_t modules = py_word(reader, py_main_interpreter(reader), runtime->at.interp_modules);
    size_t entries = py_dict_entries(reader, modules);
    if (entries && entries == index->modules_searched)
        return;
    uintptr_t module = py_dict_get(reader, modules, "asyncio.tasks");
    /* A module that is still being imported is worth another look. It defines this near its end. */
    bool is_ready = py_attribute(reader, module, "_py_leave_task");
    bool is_garbled = modules && (!py_is(reader, modules, TYPE_DICT) ||
                                  (entries && !py_dict_get(reader, modules, "sys")));
    index->modules_searched = module || is_garbled ? 0 : entries;
    index->is_expected = is_ready || is_garbled;
    if (!is_ready)
        return;
    const char *name = runtime->layout->minor < 12 ? "_all_tasks" : "_scheduled_tasks";
    index->weak_set = py_attribute(reader, py_attribute(reader, module, name), "data");
    if (runtime->at.thread_tasks == PY_ABSENT)
        return;
    uintptr_t task_type = py_attribute(reader, py_dict_get(reader, modules, "_asyncio"), "Task");
    if (task_type != index->lists.task_type)
        index->lists = py_task_lists_find(reader, task_type);
}

/* The C task's struct is in no header, but it points to only one coroutine. */
uintptr_t py_task_coroutine(struct py_reader *reader, uintptr_t task, int32_t *hint)
{
    if (*hint) {
        uintptr_t coroutine = py_word(reader, task, *hint);
        if (py_is(reader, coroutine, TYPE_COROUTINE))
            return coroutine;
    }
    int32_t size = py_int(reader, py_type_of(reader, task), reader->runtime->at.type_size);
    for (int32_t offset = 2 * WORD; offset < size && offset < MAX_TASK_WORDS * WORD; offset += WORD)
        if (py_is(reader, py_word(reader, task, offset), TYPE_COROUTINE)) {
            *hint = offset;
            return py_word(reader, task, offset);
        }
    return 0;
}

static uintptr_t coroutine_of(struct py_reader *reader, struct py_task_index *index, uintptr_t task)
{
    return py_task_coroutine(reader, task, &index->coroutine_offset)
               ?: py_attribute(reader, task, "_coro");
}

/* A C future's fields begin with its loop and its first callback. A task's callback holds the task:
 * as its first field on 3.9, and later as a builtin method's `self`, the second. */
uintptr_t py_future_waiter(struct py_reader *reader, uintptr_t future)
{
    int32_t fields = reader->runtime->at.object_type + WORD;
    uintptr_t callback = py_word(reader, future, fields + WORD);
    return py_word(reader, callback, fields + (reader->runtime->layout->minor == 9 ? 0 : WORD));
}

/* After the first callback and its context comes a list of the others, each a pair. asyncio.wait's
 * is a function whose closure ends with the future that the task really awaits. */
uintptr_t py_future_waiter_through_wait(struct py_reader *reader, uintptr_t future)
{
    const struct py_offsets *at = &reader->runtime->at;
    int32_t fields = at->object_type + WORD;
    uintptr_t others = py_word(reader, future, fields + 3 * WORD);
    uintptr_t pair = others ? py_word(reader, py_word(reader, others, fields + WORD), 0) : 0;
    uintptr_t function = pair ? py_word(reader, pair, at->tuple_items) : 0;
    if (!function || !py_is(reader, function, TYPE_FUNCTION))
        return 0;
    int32_t closure_field = reader->runtime->layout->minor == 9 ? 4 : 7;
    uintptr_t closure = py_word(reader, function, fields + closure_field * WORD);
    uintptr_t last = closure + (py_word(reader, closure, fields) - 1) * WORD;
    uintptr_t cell = py_word(reader, last, at->tuple_items);
    uintptr_t awaited = py_is(reader, cell, TYPE_CELL) ? py_word(reader, cell, fields) : 0;
    return awaited && py_type_of(reader, awaited) == py_type_of(reader, future)
               ? py_future_waiter(reader, awaited)
               : 0;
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
            return false;
        for (size_t i = 0; i < count; i++) {
            /* A hash of -1 marks a removed entry. */
            uintptr_t reference = entries[i].hash == -1 ? 0 : entries[i].key;
            uintptr_t task = py_word(reader, reference, at->weakref_target);
            if (task && !visit(context, task, coroutine_of(reader, index, task)))
                return false;
        }
    }
    return true;
}

static bool is_task(struct py_reader *reader, const struct py_task_lists *lists, uintptr_t object)
{
    uintptr_t type = py_type_of(reader, object);
    for (int i = 0; type && type != lists->task_type && i < MAX_BASES; i++)
        type = py_word(reader, type, reader->runtime->at.type_base);
    return type == lists->task_type;
}

static bool visit_batch(struct py_task_index *index, py_task_visitor *visit, void *context)
{
    for (; index->batched; index->batched--) {
        struct py_task task = index->batch[index->batched - 1];
        if (!visit(context, task.address, task.coroutine))
            return false;
    }
    return true;
}

/* A ring of nodes, each a link to the next and one back. False if it does not hold together. The
 * sooner it is read the less it changes, so visits wait until the batch is full. */
static bool read_list(struct py_reader *reader, struct py_task_index *index, uintptr_t head,
                      py_task_visitor *visit, void *context)
{
    const struct py_task_lists *lists = &index->lists;
    uintptr_t last = head, node = py_word(reader, head, 0);
    if (node == head)
        return py_word(reader, head, WORD) == head;
    for (size_t count = 0; node != head; count++) {
        uintptr_t task = node - lists->task_node, next = py_word(reader, node, 0);
        if (count > MAX_TASKS || py_word(reader, node, WORD) != last ||
            !is_task(reader, lists, task))
            return false;
        index->batch[index->batched++] =
            (struct py_task){task, py_word(reader, task, lists->task_coroutine)};
        if (index->batched == COUNT_OF(index->batch) && !visit_batch(index, visit, context))
            return false;
        last = node;
        node = next;
    }
    return true;
}

static bool visit_lists(struct py_reader *reader, struct py_task_index *index,
                        py_task_visitor *visit, void *context)
{
    const struct py_task_lists *lists = &index->lists;
    struct py_thread_cursor cursor = {0};
    uintptr_t main = py_main_interpreter(reader);
    index->batched = 0;
    for (uintptr_t thread; (thread = py_next_thread(reader, &cursor));)
        if (!read_list(reader, index, thread + lists->thread_head, visit, context))
            return false;
    return (lists->interp_head == PY_ABSENT ||
            read_list(reader, index, main + lists->interp_head, visit, context)) &&
           visit_batch(index, visit, context);
}

enum py_tasks_outcome py_tasks_visit(struct py_reader *reader, struct py_task_index *index,
                                     py_task_visitor *visit, void *context)
{
    /* It may have been started again, with all its objects elsewhere. */
    if (index->failures >= MAX_FAILURES / 2 || !py_is(reader, index->weak_set, TYPE_SET)) {
        index->weak_set = 0;
        find_module(reader, index);
    }
    bool whole = py_is(reader, index->weak_set, TYPE_SET) &&
                 visit_set(reader, index, visit, context) &&
                 (!index->lists.task_type || visit_lists(reader, index, visit, context));
    if (whole || !index->is_expected) {
        index->failures = 0;
        return TASKS_COUNTED;
    }
    index->failures += index->failures < MAX_FAILURES;
    return index->failures < MAX_FAILURES ? TASKS_INTERRUPTED : TASKS_UNREADABLE;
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
