#include "python/source_marks.h"

#include "python/line_table.h"

#define MAX_IDENTIFIER_SIZE 64

/* The compiler adds and mangles names with two underscores, and pytest adds two more. Before 3.11
 * no column tells a tool's names from the text's, so private ones are left out too. */
static bool must_be_in_text(struct span name, int minor)
{
    for (size_t i = 0; i < name.size; i++)
        if (!evidence_is_word_byte(name.data[i]))
            return false;
    return name.size && name.size < MAX_IDENTIFIER_SIZE && !memmem(name.data, name.size, "__", 2) &&
           !span_equal(name, span_of("AssertionError")) && !span_equal(name, span_of("locals")) &&
           (minor >= 11 || name.data[0] != '_');
}

void py_names_read(struct py_reader *reader, const struct py_code *code, struct py_names *names)
{
    const struct py_offsets *at = &reader->runtime->at;
    size_t count = py_word(reader, code->names, at->object_count);
    *names = (struct py_names){0};
    for (int32_t i = 0; i < PY_SAMPLED_NAMES && (size_t)i < count; i++) {
        uint8_t bytes[MAX_IDENTIFIER_SIZE];
        uintptr_t text = py_word(reader, code->names, at->tuple_items + i * (int32_t)sizeof text);
        struct span name = {bytes, py_text(reader, text, bytes, sizeof bytes)};
        if (must_be_in_text(name, reader->runtime->layout->minor)) {
            names->hashes[i] = evidence_hash(name);
            names->sizes[i] = (uint8_t)name.size;
        }
    }
}

struct gathering {
    const struct py_code_tables *code;
    uint32_t last_line, lines_per_mark;
    /* The next instruction, the top of its argument, and the position of the one before. */
    size_t at;
    uint32_t prefix;
    struct py_position previous;
    struct evidence_mark marks[EVIDENCE_MAX_MARKS];
};

static void find_last_line(void *context, const struct py_position *position)
{
    struct gathering *gathering = context;
    if (position->line > gathering->last_line)
        gathering->last_line = position->line;
}

/* The hash of the identifier that an instruction shows to be at its position, or 0. */
static uint16_t name_at(const struct gathering *gathering, const struct py_position *position,
                        enum py_opcode_name kind, uint32_t argument)
{
    const struct py_names *names = gathering->code->names;
    uint32_t index = argument >> (kind & NAME_SHIFTED ? 1 : 0);
    if (index >= PY_SAMPLED_NAMES)
        return 0;
    if (gathering->code->layout->minor < 11)
        return kind & NAME_VARIABLE ? names->hashes[index] : 0;
    const struct py_position *previous = &gathering->previous;
    uint32_t width = position->end_column - position->column;
    bool fits = kind & NAME_VARIABLE
                    ? width == names->sizes[index]
                    : width > names->sizes[index] && position->line == previous->line &&
                          previous->end_column && position->end_column > previous->end_column &&
                          position->column <= previous->column;
    return position->end_column && fits ? names->hashes[index] : 0;
}

/* Each mark stands for a few lines, and is of the first of them to show a name. */
static void mark(struct gathering *gathering, const struct py_position *position, uint16_t name)
{
    uint32_t first_line = (uint32_t)gathering->code->first_line;
    if (!position->line || position->line < first_line || position->end_column > UINT16_MAX)
        return;
    struct evidence_mark *mark =
        &gathering->marks[(position->line - first_line) / gathering->lines_per_mark];
    if (!mark->line || (mark->line != position->line && name && !mark->names[0]))
        *mark = (struct evidence_mark){.line = position->line};
    if (mark->line != position->line)
        return;
    if (position->end_column > mark->end_column)
        mark->end_column = (uint16_t)position->end_column;
    if (name && name != mark->names[0])
        mark->names[mark->names[0] != 0] = name;
}

static void gather(void *context, const struct py_position *position)
{
    struct gathering *gathering = context;
    struct span instructions = gathering->code->instructions;
    mark(gathering, position, 0);
    while (gathering->at < position->end && gathering->at < instructions.size / 2) {
        const uint8_t *bytes = instructions.data + 2 * gathering->at;
        const struct py_opcode *opcode = &gathering->code->layout->opcodes[bytes[0]];
        uint32_t argument = gathering->prefix << 8 | bytes[1];
        if (opcode->name)
            mark(gathering, position, name_at(gathering, position, opcode->name, argument));
        gathering->prefix = opcode->role == OPCODE_PREFIX ? argument : 0;
        if (opcode->role != OPCODE_PREFIX)
            gathering->previous = *position;
        gathering->at =
            opcode->role == OPCODE_UNKNOWN ? SIZE_MAX : gathering->at + 1 + opcode->caches;
    }
}

struct span py_source_marks(const struct py_code_tables *code, uint8_t out[EVIDENCE_MAX_SIZE])
{
    /* No file can be taken for it. */
    if (!code->file.size ||
        (code->file.data[0] == '<' && !span_equal(code->file, span_of(EVIDENCE_SHIPPED_FILE))))
        return (struct span){out, 0};
    int minor = code->layout->minor;
    struct gathering gathering = {.code = code, .last_line = (uint32_t)code->first_line};
    py_visit_positions(minor, code->lines, code->first_line, find_last_line, &gathering);
    gathering.lines_per_mark =
        (gathering.last_line - (uint32_t)code->first_line) / EVIDENCE_MAX_MARKS + 1;
    py_visit_positions(minor, code->lines, code->first_line, gather, &gathering);

    struct evidence evidence = {.other_path = code->other_path, .last_line = gathering.last_line};
    if (code->file.data[0] != '/')
        evidence.relative_name = code->file;
    for (size_t i = 0; i < EVIDENCE_MAX_MARKS; i++)
        if (gathering.marks[i].line)
            evidence.marks[evidence.mark_count++] = gathering.marks[i];
    return evidence_write(&evidence, out);
}
