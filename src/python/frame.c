#include "python/frame.h"

#include "base/number.h"

#define FRAME_HEADER_MAX 128
#define CODE_HEADER_MAX 192
#define FIRST_ENTRY_OWNER 3
#define INSTRUCTION_SIZE 2
#define MAX_VALUES 65536
#define MAX_FRAMES_TO_ROOT 2000
/* In a free-threaded object's header. */
#define OWNER_COUNT_OFFSET 12
#define SHARED_COUNT_OFFSET 16
#define SHARED_COUNT_SHIFT 2

static uintptr_t word_at(const uint8_t *bytes, int32_t offset)
{
    uintptr_t word;
    memcpy(&word, bytes + offset, sizeof word);
    return word;
}

static int32_t int_at(const uint8_t *bytes, int32_t offset)
{
    int32_t value;
    memcpy(&value, bytes + offset, sizeof value);
    return value;
}

static inline uintptr_t thread_word(struct py_reader *reader, uintptr_t object, int32_t offset)
{
    return object && py_is_in_place(reader, object + offset, sizeof(uintptr_t))
               ? word_at((const uint8_t *)object, offset)
               : py_word(reader, object, offset);
}

uintptr_t py_current_frame(struct py_reader *reader, uintptr_t thread)
{
    const struct py_offsets *at = &reader->runtime->at;
    if (at->thread_frame != PY_ABSENT)
        return thread_word(reader, thread, at->thread_frame);
    return thread_word(reader, thread_word(reader, thread, at->thread_cframe), at->cframe_frame);
}

bool py_lone_frame_is_adrift(struct py_reader *reader, uintptr_t thread)
{
    const struct py_offsets *at = &reader->runtime->at;
    int minor = reader->runtime->layout->minor;
    /* From 3.12 every stack starts with an entry frame. */
    if (minor != 11)
        return minor > 11;
    /* A _PyCFrame has its link to the one outside it just after its frame. */
    uintptr_t inner = thread_word(reader, thread, at->thread_cframe);
    uintptr_t outer = thread_word(reader, inner, at->cframe_frame + (int32_t)sizeof inner);
    return thread_word(reader, outer, at->cframe_frame);
}

/* On free-threaded builds, each thread but the first runs its own copy of the bytecode. */
static uintptr_t running_bytecode(struct py_reader *reader, const uint8_t *header, uintptr_t code)
{
    const struct py_offsets *at = &reader->runtime->at;
    int32_t copy = at->frame_copy_index == PY_ABSENT ? 0 : int_at(header, at->frame_copy_index);
    if (copy <= 0 || copy > MAX_VALUES)
        return code + at->code_bytecode;
    uintptr_t copies = py_word(reader, code, at->code_copies);
    return py_word(reader, copies, (1 + copy) * (int32_t)sizeof copies);
}

bool py_frame_read(struct py_reader *reader, uintptr_t address, struct py_frame *frame)
{
    const struct py_offsets *at = &reader->runtime->at;
    int minor = reader->runtime->layout->minor;
    uint8_t copy[FRAME_HEADER_MAX];
    size_t size = minor < 11 ? at->frame_instruction + sizeof(int32_t) : (size_t)at->frame_locals;
    const uint8_t *header = py_is_in_place(reader, address, size) ? (const uint8_t *)address : copy;
    if (address % sizeof(void *) ||
        (header == copy && (size > sizeof copy || !reader->read(reader, address, copy, size))))
        return false;
    frame->address = address;
    frame->previous = word_at(header, at->frame_previous);
    frame->code = py_untag(word_at(header, at->frame_code));
    if (minor < 11) {
        int32_t last = int_at(header, at->frame_instruction);
        frame->instruction = minor == 9 && last > 0 ? last / INSTRUCTION_SIZE : last;
        return word_at(header, at->object_type) == reader->runtime->types[TYPE_FRAME];
    }
    if (header[at->frame_owner] >= FIRST_ENTRY_OWNER) {
        frame->code = 0;
        return header[at->frame_owner] <= FIRST_ENTRY_OWNER + 1;
    }
    intptr_t offset = (intptr_t)(word_at(header, at->frame_instruction) -
                                 running_bytecode(reader, header, frame->code));
    frame->instruction = (int32_t)(offset / INSTRUCTION_SIZE);
    return frame->code && offset >= -INSTRUCTION_SIZE && offset <= INT32_MAX;
}

struct py_extent py_frame_values(struct py_reader *reader, uintptr_t address, uintptr_t code)
{
    const struct py_offsets *at = &reader->runtime->at;
    /* In one read, since each can be a system call. */
    uint8_t header[CODE_HEADER_MAX];
    size_t size = number_max(at->code_stack_size, at->code_locals) + sizeof(int32_t);
    if (!code || size > sizeof header || !reader->read(reader, code, header, size))
        return (struct py_extent){0};
    size_t count = (uint32_t)int_at(header, at->code_stack_size);
    size_t locals = at->code_locals == PY_ABSENT ? 0 : (uint32_t)int_at(header, at->code_locals);
    uintptr_t start = at->frame_values == PY_ABSENT
                          ? address + at->frame_locals + locals * sizeof(uintptr_t)
                          : py_word(reader, address, at->frame_values);
    return (struct py_extent){start, count > MAX_VALUES ? 0 : count * sizeof(uintptr_t)};
}

/* Before 3.11 cells follow the plain variables, and an argument that is captured moves to one. */
int32_t py_local_index(struct py_reader *reader, uintptr_t code, const char *name)
{
    const struct py_offsets *at = &reader->runtime->at;
    const int32_t fields[] = {at->code_local_names, at->code_cell_names, at->code_free_names};
    int32_t index = -1, first = 0;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        uintptr_t names = py_word(reader, code, fields[i]);
        int32_t found = py_tuple_find(reader, names, name);
        index = found >= 0 ? first + found : index;
        first += (uint16_t)py_tuple_size(reader, names);
    }
    return index;
}

uintptr_t py_local(struct py_reader *reader, uintptr_t frame, int32_t index)
{
    const struct py_offsets *at = &reader->runtime->at;
    uintptr_t value = py_untag(py_word(reader, frame + index * sizeof value, at->frame_locals));
    return py_is(reader, value, TYPE_CELL)
               ? py_word(reader, value, at->object_type + (int32_t)sizeof value)
               : value;
}

/* A freed object keeps its type, but its first word becomes zero or the allocator's link. In a
 * free-threaded build that word is its owner, and two counts follow, which are left at zero. */
static bool is_alive(struct py_reader *reader, uintptr_t object)
{
    if (reader->runtime->layout->free_threaded)
        return py_int(reader, object, OWNER_COUNT_OFFSET) ||
               py_word(reader, object, SHARED_COUNT_OFFSET) >> SHARED_COUNT_SHIFT;
    uint64_t count = py_word(reader, object, 0);
    bool immortal = (int32_t)count < 0 && (count >> 32 & 0xffff) == 0;
    return immortal || (count > 0 && count <= UINT32_MAX);
}

bool py_code_read(struct py_reader *reader, uintptr_t address, struct py_code *code)
{
    const struct py_offsets *at = &reader->runtime->at;
    uintptr_t lines = py_word(reader, address, at->code_lines);
    /* A link in a heap at low addresses can pass for a count, so what it owns is asked too. */
    if (!py_is(reader, address, TYPE_CODE) || !is_alive(reader, address) ||
        !is_alive(reader, lines))
        return false;
    *code = (struct py_code){
        .file = py_word(reader, address, at->code_file),
        .name = py_word(reader, address, at->code_name),
        .names = py_word(reader, address, at->code_names),
        .first_line = py_int(reader, address, at->code_first_line),
        .flags = py_int(reader, address, at->code_flags),
        .body_start = py_int(reader, address, at->code_body_start),
        .lines = py_bytes(reader, lines),
        .handlers = py_bytes(reader, py_word(reader, address, at->code_handlers)),
    };
    if (reader->runtime->layout->minor < 11)
        code->bytecode = py_bytes(reader, py_word(reader, address, at->code_bytecode));
    else
        code->bytecode = (struct py_extent){
            address + at->code_bytecode,
            py_word(reader, address, at->object_count) * INSTRUCTION_SIZE,
        };
    return code->bytecode.size > 0;
}

/* A threading.Thread is `self` in the outermost frame. */
size_t py_thread_name(struct py_reader *reader, uintptr_t thread, char *name, size_t capacity)
{
    uintptr_t root = 0;
    struct py_frame frame = {.previous = py_current_frame(reader, thread)};
    for (int i = 0; frame.previous && i < MAX_FRAMES_TO_ROOT; i++) {
        uintptr_t address = frame.previous;
        if (!py_frame_read(reader, address, &frame))
            return 0;
        root = frame.code ? address : root;
    }
    uintptr_t self = py_untag(py_word(reader, root, reader->runtime->at.frame_locals));
    return py_text(reader, py_attribute(reader, self, "_name"), (uint8_t *)name, capacity);
}
