#include "outside/copies.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/number.h"
#include "os/lists.h"
#include "python/cells.h"
#include "python/event_loop.h"
#include "python/file_name.h"
#include "python/source_marks.h"

#define MAX_NAME_SIZE 512
#define MAX_TABLE_SIZE ((size_t)1 << 30)
/* Beyond this much, copies that no stack has shown lately give up their tables. */
#define CROWDED_BYTES ((size_t)64 << 20)
#define LATELY_NS (2 * NS_PER_S)
/* Enough of a line table to tell it from another, however long it is. */
#define COMPARED_TABLE_SIZE 256

struct names {
    struct span file, function;
    uint8_t file_bytes[PATH_MAX], function_bytes[MAX_NAME_SIZE];
};

static uint64_t hash_fields(struct py_reader *reader, uintptr_t address)
{
    const struct py_offsets *at = &reader->runtime->at;
    const int32_t words[] = {at->object_type, at->object_count, at->code_file, at->code_name,
                             at->code_lines};
    uint64_t hash = (uint32_t)py_int(reader, address, at->code_first_line);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        hash = hash_word(hash + py_word(reader, address, words[i]));
    return hash;
}

static uint64_t read_contents(struct py_reader *reader, const struct py_code *code,
                              struct names *names)
{
    uint8_t lines[COMPARED_TABLE_SIZE] = {0};
    names->file =
        (struct span){names->file_bytes, py_text(reader, code->file, names->file_bytes, PATH_MAX)};
    names->function = (struct span){
        names->function_bytes, py_text(reader, code->name, names->function_bytes, MAX_NAME_SIZE)};
    size_t size = code->lines.size < sizeof lines ? code->lines.size : sizeof lines;
    reader->read(reader, code->lines.address, lines, size);
    return hash_word(hash_word(hash_span(names->file)) + hash_span(names->function)) +
           hash_span((struct span){lines, size}) + code->lines.size;
}

/* Empty if it is unreadable. Its data is to be freed. */
static struct span copy_table(struct py_reader *reader, struct py_extent extent)
{
    uint8_t last;
    bool plausible = extent.size && extent.size <= MAX_TABLE_SIZE &&
                     reader->read(reader, extent.address + extent.size - 1, &last, 1);
    size_t size = plausible ? extent.size : 0;
    uint8_t *bytes = alloc_zeroed(size + 1, 1);
    return (struct span){bytes, reader->read(reader, extent.address, bytes, size) ? size : 0};
}

static void analyse(struct code_copy *copy, struct py_reader *reader, const struct py_code *code,
                    struct span file)
{
    const struct py_layout *layout = reader->runtime->layout;
    struct span lines = copy_table(reader, code->lines);
    copy->run_count = py_line_runs(layout->minor, lines, code->first_line, NULL, 0);
    copy->runs = alloc_zeroed(copy->run_count, sizeof *copy->runs);
    copy->frames = alloc_zeroed(copy->run_count, sizeof *copy->frames);
    py_line_runs(layout->minor, lines, code->first_line, copy->runs, copy->run_count);
    copy->lacks_lines = lines.size != code->lines.size;
    if (copy->lacks_lines)
        copy->runs[0].line = 0;

    struct py_bytecode bytecode = {layout, copy_table(reader, code->bytecode),
                                   copy_table(reader, code->handlers), NULL};
    bytecode.depths = alloc_zeroed(bytecode.instructions.size / 2 + 1, sizeof *bytecode.depths);
    copy->site_count = py_call_sites(&bytecode, NULL, 0);
    copy->sites = alloc_zeroed(copy->site_count + 1, sizeof *copy->sites);
    py_call_sites(&bytecode, copy->sites, copy->site_count);

    struct py_names names;
    py_names_read(reader, code, &names);
    uint8_t bytes[EVIDENCE_MAX_SIZE];
    struct span evidence =
        py_source_marks(&(struct py_code_tables){.layout = layout,
                                                 .file = file,
                                                 .instructions = bytecode.instructions,
                                                 .lines = lines,
                                                 .first_line = code->first_line,
                                                 .names = &names},
                        bytes);
    copy->evidence = (struct span){(uint8_t *)alloc_text(evidence), evidence.size};
    free(bytecode.depths);
    free((void *)bytecode.handlers.data);
    free((void *)bytecode.instructions.data);
    free((void *)lines.data);
}

static struct span resolve_file(pid_t pid, struct span name, char buffer[FILE_NAME_SIZE])
{
    char root[OS_PATH_SIZE], directory[PATH_MAX];
    os_place_path(pid, OS_ROOT, root);
    os_place_name(pid, OS_DIRECTORY, directory);
    return file_name_resolve_in(name, (struct file_places){root, directory, ""}, buffer);
}

/* Returns the id of its path. */
static uint32_t send_cell(struct code_copies *copies, struct py_reader *reader,
                          struct sender *sender, struct span file)
{
    uint32_t id = (uint32_t)map_get(&copies->cells, hash_span(file));
    if (id)
        return id;
    char path[CELL_PATH_SIZE];
    py_cell_path(reader, file, path);
    id = sender_string(sender, span_of(path));
    map_set(&copies->cells, hash_span(file), id);
    uint8_t *text = alloc_zeroed(MAX_CELL_TEXT_SIZE, 1);
    struct record_source source = {id, SOURCE_PRESENT, {text, py_cell_text(reader, file, text)}};
    if (source.text.size)
        channel_send(&sender->channel, &(struct record){.type = RECORD_SOURCE, .source = source});
    free(text);
    return id;
}

static struct code_copy *make_copy(struct code_copies *copies, struct py_reader *reader,
                                   struct sender *sender, const struct py_code *code,
                                   const struct names *names)
{
    char buffer[FILE_NAME_SIZE];
    struct span file = resolve_file(copies->pid, names->file, buffer);
    struct span function = names->function.size ? names->function : span_of("<unknown>");
    struct code_copy *copy = alloc_zeroed(1, sizeof *copy);
    copy->file = py_is_cell(names->file) ? send_cell(copies, reader, sender, names->file)
                                         : sender_string(sender, file);
    copy->function = sender_string(sender, function);
    copy->first_line = code->first_line;
    copy->body_start = code->body_start;
    copy->flags = code->flags;
    copy->instructions = code->bytecode.size / 2;
    copy->in_asyncio = event_loop_owns(file);
    copy->enters_loop = event_loop_enters(file, function);
    copy->turns_loop =
        copy->in_asyncio && (span_equal(function, span_of("_run_once")) ||
                             span_equal(function, span_of("BaseEventLoop._run_once")));
    return copy;
}

static size_t tables_size(const struct code_copy *copy)
{
    return copy->run_count * (sizeof *copy->runs + sizeof *copy->frames) +
           copy->site_count * sizeof *copy->sites;
}

static void free_tables(struct code_copy *copy)
{
    free(copy->runs);
    free(copy->frames);
    free(copy->sites);
    free((void *)copy->evidence.data);
    *copy = (struct code_copy){0};
}

static void make_room(struct code_copies *copies, int64_t lately_ns)
{
    if (copies->bytes < CROWDED_BYTES + copies->bytes_in_use)
        return;
    copies->bytes = 0;
    for (size_t i = 0; i < copies->all.count; i++) {
        if (copies->all.items[i]->compared_ns < lately_ns)
            free_tables(copies->all.items[i]);
        copies->bytes += tables_size(copies->all.items[i]);
    }
    copies->bytes_in_use = copies->bytes;
}

struct code_copy *copies_find(struct code_copies *copies, struct py_reader *reader,
                              struct sender *sender, uintptr_t address, int64_t fresh_ns)
{
    int64_t place = map_get(&copies->places, address);
    struct code_copy *copy = place ? copies->all.items[place - 1] : NULL;
    uint64_t fields_hash = hash_fields(reader, address);
    bool same_fields = copy && copy->fields_hash == fields_hash;
    if (same_fields && copy->compared_ns >= fresh_ns && !copy->lacks_lines)
        return copy;
    struct py_code code;
    struct names names;
    if (!py_code_read(reader, address, &code) || !py_is(reader, code.file, TYPE_TEXT))
        return NULL;
    uint64_t contents_hash = read_contents(reader, &code, &names);
    if (!same_fields || copy->contents_hash != contents_hash || copy->lacks_lines) {
        make_room(copies, fresh_ns - LATELY_NS);
        copy = make_copy(copies, reader, sender, &code, &names);
        analyse(copy, reader, &code, names.file);
        copy->label_site = label_site_find(reader, address, names.file, names.function);
        copies->bytes += tables_size(copy);
        ARRAY_PUSH(copies->all, copy);
        map_set(&copies->places, address, (int64_t)copies->all.count);
    }
    copy->fields_hash = fields_hash;
    copy->contents_hash = contents_hash;
    copy->compared_ns = clock_now();
    return copy;
}

uint32_t copies_frame(struct code_copy *code, struct sender *sender, int32_t instruction)
{
    size_t run = py_line_run_charged(code->runs, code->run_count, instruction, code->body_start,
                                     code->first_line);
    if (code->lacks_lines && !code->frames[run])
        sender_notify(sender, NOTICE_WARNING, MESSAGE_LOST_LINE);
    if (!code->frames[run])
        code->frames[run] = sender_frame(
            sender, (struct record_frame){.file = code->file,
                                          .function = code->function,
                                          .line = number_max(code->runs[run].line, 0),
                                          .first_line = number_max(code->first_line, 0),
                                          .evidence = code->evidence});
    return code->frames[run];
}

void copies_clear(struct code_copies *copies)
{
    for (size_t i = 0; i < copies->all.count; i++) {
        free_tables(copies->all.items[i]);
        free(copies->all.items[i]);
    }
    free(copies->all.items);
    map_free(&copies->places);
    map_free(&copies->cells);
    *copies = (struct code_copies){.pid = copies->pid};
}
