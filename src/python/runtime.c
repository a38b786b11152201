#include "python/runtime.h"

/* A list that is read while it changes can seem to loop. */
#define MAX_LIST_STEPS 65536
#define MAX_PUBLISHED_OFFSET (1 << 20)
#define FLAG_READY (1u << 12)

static const struct {
    const char *symbol, *name;
} types[TYPE_COUNT] = {
    [TYPE_CODE] = {"PyCode_Type", "code"},
    [TYPE_FRAME] = {"PyFrame_Type", "frame"},
    [TYPE_FUNCTION] = {"PyFunction_Type", "function"},
    [TYPE_METHOD] = {"PyMethod_Type", "method"},
    [TYPE_OBJECT] = {"PyBaseObject_Type", "object"},
    [TYPE_TEXT] = {"PyUnicode_Type", "str"},
    [TYPE_BYTES] = {"PyBytes_Type", "bytes"},
    [TYPE_DICT] = {"PyDict_Type", "dict"},
    [TYPE_SET] = {"PySet_Type", "set"},
    [TYPE_TUPLE] = {"PyTuple_Type", "tuple"},
    [TYPE_CELL] = {"PyCell_Type", "cell"},
    [TYPE_GENERATOR] = {"PyGen_Type", "generator"},
    [TYPE_COROUTINE] = {"PyCoro_Type", "coroutine"},
    [TYPE_ASYNC_GENERATOR] = {"PyAsyncGen_Type", "async_generator"},
};

static bool holds_text(struct py_reader *reader, uintptr_t address, const char *text, size_t size)
{
    char found[16];
    return size <= sizeof found && reader->read(reader, address, found, size) &&
           memcmp(found, text, size) == 0;
}

static bool adopt_published_offsets(struct py_runtime *runtime, struct py_reader *reader)
{
    uint64_t version = py_word(reader, runtime->address, 8);
    if (!holds_text(reader, runtime->address, "xdebugpy", 8) ||
        (int)(version >> 16 & 0xff) != runtime->layout->minor)
        return false;
    const int32_t *places = (const int32_t *)&runtime->layout->published;
    int32_t *offsets = (int32_t *)&runtime->at;
    for (size_t i = 0; i < sizeof runtime->at / sizeof *offsets; i++) {
        if (!places[i])
            continue;
        uint64_t offset = py_word(reader, runtime->address, places[i]);
        if (offset > MAX_PUBLISHED_OFFSET)
            return false;
        offsets[i] = (int32_t)offset;
    }
    return true;
}

/* A frame's fields are taken from one copy of all that precedes its locals. */
static bool frame_fields_fit(const struct py_offsets *at)
{
    const int32_t words[] = {at->frame_previous, at->frame_code, at->frame_instruction,
                             at->frame_copy_index, at->object_type};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (words[i] + (int32_t)sizeof(uintptr_t) > at->frame_locals)
            return false;
    return at->frame_owner < at->frame_locals;
}

static bool has_size(struct py_reader *reader, enum py_type type, intptr_t size)
{
    const struct py_runtime *runtime = reader->runtime;
    return (intptr_t)py_word(reader, runtime->types[type], runtime->at.type_size) == size;
}

const char *py_runtime_open(struct py_runtime *runtime, struct py_reader *reader,
                            const struct py_layout *layout, py_symbol_lookup *lookup, void *context)
{
    *runtime = (struct py_runtime){layout, layout->offsets, lookup(context, "_PyRuntime"), {0}};
    const struct py_offsets *at = &runtime->at;
    if (!runtime->address)
        return "it does not export _PyRuntime";
    if (layout->published.thread_frame &&
        !(adopt_published_offsets(runtime, reader) && frame_fields_fit(at)))
        return "its debug offsets are not as expected";
    for (int type = 0; type < TYPE_COUNT; type++) {
        runtime->types[type] = lookup(context, types[type].symbol);
        uintptr_t name = py_word(reader, runtime->types[type], at->type_name);
        if (!holds_text(reader, name, types[type].name, strlen(types[type].name) + 1))
            return "its objects are not laid out as expected";
    }
    if (!has_size(reader, TYPE_CODE, at->code_size) ||
        !has_size(reader, TYPE_BYTES, at->bytes_data + 1))
        return "its code objects are not laid out as expected";
    if (layout->minor < 11 && !has_size(reader, TYPE_FRAME, at->frame_locals + sizeof(void *)))
        return "its frames are not laid out as expected";
    return NULL;
}

bool py_runtime_has_started(struct py_reader *reader)
{
    const struct py_runtime *runtime = reader->runtime;
    for (int type = 0; type < TYPE_COUNT; type++)
        if (!(py_word(reader, runtime->types[type], runtime->at.type_flags) & FLAG_READY))
            return false;
    return py_first_interpreter(reader);
}

const char *py_runtime_check(struct py_reader *reader)
{
    const struct py_offsets *at = &reader->runtime->at;
    uintptr_t interpreter = py_main_interpreter(reader);
    uintptr_t thread = py_word(reader, interpreter, at->interp_threads);
    uintptr_t modules = py_word(reader, interpreter, at->interp_modules);
    if (thread && py_word(reader, thread, at->thread_interp) != interpreter)
        return "its threads are not laid out as expected";
    if (modules && !py_is(reader, modules, TYPE_DICT))
        return "its interpreter's state is not laid out as expected";
    return NULL;
}

uintptr_t py_first_interpreter(struct py_reader *reader)
{
    return py_word(reader, reader->runtime->address, reader->runtime->at.runtime_interpreters);
}

uintptr_t py_main_interpreter(struct py_reader *reader)
{
    uintptr_t last = 0, next = py_first_interpreter(reader);
    for (int i = 0; next && i < MAX_LIST_STEPS; i++) {
        last = next;
        next = py_word(reader, last, reader->runtime->at.interp_next);
    }
    return last;
}

uintptr_t py_next_thread(struct py_reader *reader, struct py_thread_cursor *cursor)
{
    const struct py_offsets *at = &reader->runtime->at;
    cursor->thread = py_word(reader, cursor->thread, at->thread_next);
    while (cursor->steps++ < MAX_LIST_STEPS) {
        if (cursor->thread)
            return cursor->thread;
        cursor->interpreter = cursor->steps == 1
                                  ? py_first_interpreter(reader)
                                  : py_word(reader, cursor->interpreter, at->interp_next);
        if (!cursor->interpreter)
            break;
        cursor->thread = py_word(reader, cursor->interpreter, at->interp_threads);
    }
    return 0;
}

bool py_collecting_garbage(struct py_reader *reader, uintptr_t thread)
{
    const struct py_offsets *at = &reader->runtime->at;
    uintptr_t interpreter = py_word(reader, thread, at->thread_interp);
    return py_int(reader, interpreter, at->interp_gc + at->gc_collecting) == 1;
}

bool py_runs_jit_code(struct py_reader *reader, uintptr_t thread, uintptr_t code)
{
    const struct py_offsets *at = &reader->runtime->at;
    return py_word(reader, thread, at->thread_executor) > 1 ||
           py_word(reader, code, at->code_executors);
}
