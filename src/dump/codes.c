#include "dump/codes.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json_text.h"
#include "base/number.h"
#include "os/file.h"
#include "profile/model/bounds.h"
#include "python/cells.h"
#include "python/file_name.h"

#define MAX_NAME_SIZE 512
#define MAX_TABLE_SIZE ((size_t)64 << 20)

struct span codes_copy(struct py_reader *reader, struct py_extent extent)
{
    size_t size = extent.size <= MAX_TABLE_SIZE ? extent.size : 0;
    uint8_t *bytes = alloc_zeroed(size + 1, 1);
    return (struct span){bytes, reader->read(reader, extent.address, bytes, size) ? size : 0};
}

static size_t read_file(const struct inspection *inspection, const char *file, struct buffer *text)
{
    struct stat status;
    int fd = os_path_kind(file) == OS_PATH_ORDINARY
                 ? os_open_regular(inspection->root, file, &status)
                 : -1;
    if (fd < 0)
        return 0;
    double modified_ns = (double)status.st_mtim.tv_sec * NS_PER_S + (double)status.st_mtim.tv_nsec;
    size_t size = (size_t)status.st_size;
    bool is_usable =
        size <= PROFILE_MAX_SOURCE_SIZE && modified_ns <= (double)inspection->loaded_ns;
    ssize_t got = is_usable ? read(fd, buffer_reserve(text, size), size) : 0;
    close(fd);
    return (size_t)number_max(got, 0);
}

/* `name` is the file as the code has it. */
static const struct source_text *source_of(struct inspection *inspection, const char *file,
                                           struct span name)
{
    for (size_t i = 0; i < inspection->sources.count; i++)
        if (strcmp(inspection->sources.items[i]->file, file) == 0)
            return &inspection->sources.items[i]->text;
    struct known_source *source = alloc_zeroed(1, sizeof *source);
    struct buffer text = {0};
    size_t size = py_is_cell(name) ? py_cell_text(inspection_reader(inspection), name,
                                                  buffer_reserve(&text, MAX_CELL_TEXT_SIZE))
                                   : read_file(inspection, file, &text);
    buffer_commit(&text, size);
    source->file = alloc_text(span_of(file));
    source_text_load(&source->text, buffer_span(&text));
    buffer_free(&text);
    ARRAY_PUSH(inspection->sources, source);
    return &source->text;
}

static char *resolve_file(struct inspection *inspection, struct span name)
{
    char buffer[FILE_NAME_SIZE], root[OS_PATH_SIZE], directory[PATH_MAX];
    if (py_is_cell(name)) {
        py_cell_path(inspection_reader(inspection), name, buffer);
        return alloc_text(span_of(buffer));
    }
    os_place_path(inspection->tid, OS_ROOT, root);
    os_place_name(inspection->tid, OS_DIRECTORY, directory);
    return alloc_text(
        file_name_resolve_in(name, (struct file_places){root, directory, ""}, buffer));
}

static void read_lines(struct known_code *code, struct py_reader *reader)
{
    int minor = reader->runtime->layout->minor;
    struct span table = codes_copy(reader, code->header.lines);
    code->run_count = py_line_runs(minor, table, code->header.first_line, NULL, 0);
    code->runs = alloc_zeroed(code->run_count, sizeof *code->runs);
    py_line_runs(minor, table, code->header.first_line, code->runs, code->run_count);
    if (table.size != code->header.lines.size)
        code->runs[0].line = 0;
    free((void *)table.data);
}

const struct known_code *codes_find(struct inspection *inspection, uintptr_t address)
{
    struct known_code *code = (struct known_code *)map_get(&inspection->codes, address);
    struct py_reader *reader = inspection_reader(inspection);
    struct py_code header;
    if (code || !py_code_read(reader, address, &header) || !py_is(reader, header.file, TYPE_TEXT))
        return code;
    uint8_t file[PATH_MAX], function[MAX_NAME_SIZE];
    struct span name = {file, py_text(reader, header.file, file, sizeof file)};
    code = alloc_zeroed(1, sizeof *code);
    *code = (struct known_code){
        .address = address,
        .header = header,
        .file = resolve_file(inspection, name),
        .function = alloc_text(
            (struct span){function, py_text(reader, header.name, function, sizeof function)}),
    };
    const char *dot = strrchr(code->function, '.');
    code->name = dot ? dot + 1 : code->function;
    read_lines(code, reader);
    if (!inspection->request->only_hangs)
        code->source = source_of(inspection, code->file, name);
    map_set(&inspection->codes, address, (intptr_t)code);
    return code;
}

void codes_free(struct inspection *inspection)
{
    for (size_t i = 0; i < inspection->codes.capacity; i++) {
        struct known_code *code = (struct known_code *)inspection->codes.slots[i].value;
        if (!code)
            continue;
        free(code->file);
        free(code->function);
        free(code->runs);
        free(code);
    }
    for (size_t i = 0; i < inspection->sources.count; i++) {
        source_text_free(&inspection->sources.items[i]->text);
        free(inspection->sources.items[i]->file);
        free(inspection->sources.items[i]);
    }
    map_free(&inspection->codes);
    free(inspection->sources.items);
}

struct code_line codes_line(const struct known_code *code, int32_t instruction)
{
    size_t run = py_line_run_at(code->runs, code->run_count, (uint32_t)number_max(instruction, 0));
    return (struct code_line){code, (int32_t)number_max(code->runs[run].line, 0)};
}

bool codes_is(const struct known_code *code, const char *file_end, const char *name)
{
    return code && strcmp(code->name, name) == 0 && span_ends_with(span_of(code->file), file_end);
}

bool codes_has_loaded(struct py_reader *reader, const struct dump_frame *frame, int32_t first_line,
                      const char *attribute)
{
    int64_t name = frame->code ? py_tuple_find(reader, frame->code->header.names, attribute) : -1;
    if (name < 0)
        return false;
    struct span bytecode = codes_copy(reader, frame->code->header.bytecode);
    int32_t last_line = codes_line(frame->code, frame->instruction).line;
    bool found = !bytecode.size;
    for (uint32_t at = 0, prefix = 0; !found && at < bytecode.size / 2; at++) {
        const uint8_t *instruction = bytecode.data + (size_t)at * 2;
        const struct py_opcode *opcode = &reader->runtime->layout->opcodes[*instruction];
        uint32_t argument = prefix << 8 | instruction[1];
        found = opcode->role == OPCODE_UNKNOWN;
        if (opcode->name & NAME_ATTRIBUTE &&
            argument >> (opcode->name & NAME_SHIFTED ? 1 : 0) == name) {
            int32_t line = codes_line(frame->code, (int32_t)at).line;
            found = line >= first_line && line <= last_line;
        }
        prefix = opcode->role == OPCODE_PREFIX ? argument : 0;
        at += opcode->caches;
    }
    free((void *)bytecode.data);
    return found;
}

json_t *codes_line_json(struct code_line place)
{
    const struct known_code *code = place.code;
    if (!code)
        return json_null();
    json_t *object = json_pack("{so si so}", "file", json_from_text(code->file), "line", place.line,
                               "function", json_from_text(code->function));
    const char *statement =
        code->source ? source_text_statement(code->source, (size_t)place.line).text : "";
    if (*statement)
        json_object_set_new(object, "source", json_from_text(statement));
    return object;
}

void codes_add_frames(json_t *list, const struct dump_stack *stack)
{
    for (size_t i = 0; i < stack->count; i++) {
        const struct dump_frame *frame = &stack->items[i];
        json_t *object = frame->code ? codes_line_json(codes_line(frame->code, frame->instruction))
                                     : json_pack("{ss si ss}", "file", MARKER_OMITTED, "line", 0,
                                                 "function", MARKER_OMITTED);
        if (frame->locals)
            json_object_set(object, "locals", frame->locals);
        json_array_append_new(list, object);
    }
}
