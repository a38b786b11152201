#include "profile/model/code.h"

#include <assert.h>
#include <stdlib.h>

#include "base/hash.h"
#include "profile/model/model.h"

/* An index numbers its ids itself, so it must lack only item 0 and the item just added. */
__attribute__((unused)) static bool is_last_to_index(const struct index *index, size_t items)
{
    return index->count + 2 == items;
}

static uint64_t hash_name(const void *items, uint32_t id)
{
    return hash_span(span_of(((const struct name *)items)[id].text));
}

uint32_t code_find_name(const struct code *code, struct span text)
{
    uint64_t probe = hash_span(text);
    for (uint32_t id; (id = index_next(&code->name_index, &probe));)
        if (span_equal(span_of(code_text(code, id)), text))
            return id;
    return 0;
}

bool code_is_half_full(const struct code *code)
{
    return code->name_bytes > code->label_bytes + PROFILE_MAX_NAME_BYTES / 2 ||
           code->frames.count > code->label_frames + PROFILE_MAX_FRAMES / 2;
}

static size_t room_of_name(struct span text)
{
    return text.size + 2 * sizeof(struct name);
}

static uint32_t add_name(struct code *code, struct span text)
{
    code->name_bytes += room_of_name(text);
    ARRAY_PUSH(code->names, (struct name){.text = alloc_text(text)});
    assert(is_last_to_index(&code->name_index, code->names.count));
    return index_add(&code->name_index, hash_name, code->names.items);
}

uint32_t code_name(struct profile *profile, struct span text)
{
    struct code *code = &profile->code;
    text.size = text.size ? strnlen((const char *)text.data, text.size) : 0;
    uint32_t id = code_find_name(code, text);
    if (id || !text.size)
        return id;
    if (code->name_bytes > code->label_bytes + PROFILE_MAX_NAME_BYTES) {
        model_warn_full(profile);
        return code->omitted_name;
    }
    return add_name(code, text);
}

uint32_t code_file(struct profile *profile, uint32_t name)
{
    struct code *code = &profile->code;
    assert(name < code->names.count);
    if (!code->names.items[name].file) {
        code->names.items[name].file = (uint32_t)code->files.count;
        ARRAY_PUSH(code->files, (struct file){.name = name});
    }
    return code->names.items[name].file;
}

static uint64_t pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

static uint64_t hash_function_key(const struct frame_key *key)
{
    return hash_word(hash_word(pair(key->file_name, key->function_name)) + key->first_line);
}

static uint64_t hash_frame_key(const struct frame_key *key)
{
    return hash_word(hash_function_key(key) + key->number);
}

static uint64_t hash_frame(const void *items, uint32_t id)
{
    return hash_frame_key(&((const struct frame *)items)[id].key);
}

static uint64_t hash_function(const void *items, uint32_t id)
{
    const struct code *code = items;
    return hash_function_key(&code->frames.items[code->functions.items[id]].key);
}

static uint32_t intern_function(struct code *code, uint32_t frame)
{
    const struct frame_key *key = &code->frames.items[frame].key;
    uint64_t probe = hash_function_key(key);
    for (uint32_t id; (id = index_next(&code->function_index, &probe));) {
        const struct frame_key *other = &code->frames.items[code->functions.items[id]].key;
        if (other->file_name == key->file_name && other->function_name == key->function_name &&
            other->first_line == key->first_line && other->origin == key->origin)
            return id;
    }
    ARRAY_PUSH(code->functions, frame);
    assert(is_last_to_index(&code->function_index, code->functions.count));
    return index_add(&code->function_index, hash_function, code);
}

static bool is_anonymous(struct span name)
{
    static const char *const names[] = {"<lambda>",  "<listcomp>", "<setcomp>",
                                        "<genexpr>", "<dictcomp>", "<locals>"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (span_equal(name, span_of(names[i])))
            return true;
    return false;
}

/* "f" for "f.<locals>.<lambda>"; empty for "<lambda>". */
static struct span named_part(struct span name)
{
    while (name.size) {
        const uint8_t *dot = memrchr(name.data, '.', name.size);
        size_t start = dot ? (size_t)(dot + 1 - name.data) : 0;
        if (!is_anonymous((struct span){name.data + start, name.size - start}))
            break;
        name.size = start ? start - 1 : 0;
    }
    return name;
}

static void name_by_source(struct profile *profile, struct line *line)
{
    const struct frame *frame = &profile->code.frames.items[line->frame];
    if (line->naming > NAMING_BY_SOURCE ||
        frame->key.number > profile_source(profile, frame->file).line_count)
        return;
    struct span name = file_text_enclosing_name(profile, frame->file, frame->key.number);
    line->function_name = code_name(profile, name.size ? name : span_of("<module>"));
    line->naming = NAMING_BY_SOURCE;
}

void code_name_lines(struct profile *profile, uint32_t file_id)
{
    struct code *code = &profile->code;
    for (uint32_t id = code->files.items[file_id].first_line; id;
         id = code->lines.items[id].next_in_file)
        name_by_source(profile, &code->lines.items[id]);
}

void code_name_by_caller(struct code *code, uint32_t frame, uint32_t caller)
{
    const struct frame *inner = &code->frames.items[frame], *outer = &code->frames.items[caller];
    struct line *line = &code->lines.items[inner->line];
    if (line->naming == NAMING_NONE && outer->file == inner->file &&
        outer->key.first_line <= inner->key.first_line &&
        inner->key.first_line <= outer->key.number) {
        line->function_name = code->lines.items[outer->line].function_name;
        line->naming = NAMING_BY_CALLER;
    }
}

/* A "def" line is run both by the function that it defines and by the one around it. */
static int64_t depth_of(const struct code *code, const struct frame *frame)
{
    bool module = strcmp(code_text(code, frame->key.function_name), "<module>") == 0;
    return module ? 0 : (int64_t)frame->key.first_line + 1;
}

static void name_line(struct profile *profile, struct line *line, uint32_t frame_id)
{
    struct code *code = &profile->code;
    const struct frame *frame = &code->frames.items[frame_id];
    const struct frame *best = &code->frames.items[line->frame];
    struct span whole = span_of(code_text(code, frame->key.function_name));
    struct span named = frame->key.kind == FRAME_PYTHON ? named_part(whole) : whole;
    enum naming naming = named.size == whole.size ? NAMING_BY_FRAME
                         : named.size             ? NAMING_BY_QUALIFIER
                                                  : NAMING_NONE;
    int order = NUMBER_ORDER(best->key.origin, frame->key.origin);
    if (!order)
        order = NUMBER_ORDER(naming, line->naming);
    if (line->frame && (order ? order < 0 : depth_of(code, frame) <= depth_of(code, best)))
        return;
    line->frame = frame_id;
    line->naming = naming;
    line->function_name = code_name(profile, naming ? named : span_of("<module>"));
    name_by_source(profile, line);
}

/* What is not Python has no line numbers, so each of its functions is one line. */
static uint64_t place_of(const struct frame *frame)
{
    return frame->key.kind == FRAME_PYTHON
               ? pair(frame->file, frame->key.number)
               : pair(frame->file, frame->key.function_name) | UINT64_C(1) << 63;
}

static uint32_t intern_line(struct code *code, const struct frame *frame)
{
    uint32_t id = (uint32_t)map_get(&code->line_by_place, place_of(frame));
    if (!id) {
        struct file *file = &code->files.items[frame->file];
        id = (uint32_t)code->lines.count;
        ARRAY_PUSH(code->lines, (struct line){.next_in_file = file->first_line});
        file->first_line = id;
        map_set(&code->line_by_place, place_of(frame), id);
    }
    return id;
}

static uint32_t add_frame(struct profile *profile, struct frame_key key)
{
    struct code *code = &profile->code;
    const char *path = code_text(code, key.file_name);
    struct frame frame = {
        .key = key,
        .file = code_file(profile, key.file_name),
        .yours = key.kind == FRAME_PYTHON && scope_selects(&profile->options, path, key.origin),
        .importer = strstr(path, "<frozen importlib._bootstrap") == path ||
                    strstr(path, "/importlib/_bootstrap"),
    };
    struct file *file = &code->files.items[frame.file];
    file->kind = key.kind;
    file->yours |= frame.yours;
    file->wanted |= frame.yours || key.origin == ORIGIN_PROGRAM;
    if (file->source.withheld)
        ARRAY_PUSH(profile->source_changes, frame.file);
    file->source.withheld = false;
    frame.line = intern_line(code, &frame);
    ARRAY_PUSH(code->frames, frame);
    assert(is_last_to_index(&code->frame_index, code->frames.count));
    uint32_t id = index_add(&code->frame_index, hash_frame, code->frames.items);
    code->frames.items[id].function = intern_function(code, id);
    name_line(profile, &code->lines.items[frame.line], id);
    return id;
}

uint32_t code_find_frame(const struct code *code, const struct frame_key *key)
{
    uint64_t probe = hash_frame_key(key);
    for (uint32_t id; (id = index_next(&code->frame_index, &probe));)
        if (memcmp(&code->frames.items[id].key, key, sizeof *key) == 0)
            return id;
    return 0;
}

uint32_t code_frame(struct profile *profile, struct frame_key key)
{
    struct code *code = &profile->code;
    if (key.kind != FRAME_PYTHON) {
        key.number = key.first_line = 0;
        key.origin = ORIGIN_LIBRARY;
    }
    uint32_t id = code_find_frame(code, &key);
    if (id)
        return id;
    if (code->frames.count <= code->label_frames + PROFILE_MAX_FRAMES)
        return add_frame(profile, key);
    model_warn_full(profile);
    return code->omitted_frame;
}

static uint32_t name_for_label(struct code *code, const char *text)
{
    uint32_t id = code_find_name(code, span_of(text));
    return id ? id : add_name(code, span_of(text));
}

uint32_t code_add_label(struct code *code, const char *file, const char *name, uint32_t label)
{
    struct frame_key key = {.kind = FRAME_LABEL, .origin = ORIGIN_LIBRARY};
    key.file_name = name_for_label(code, file);
    key.function_name = name_for_label(code, name);
    code->label_bytes += room_of_name(span_of(name));
    code->label_frames++;
    ARRAY_PUSH(code->frames, (struct frame){.key = key, .label = label});
    assert(is_last_to_index(&code->frame_index, code->frames.count));
    return index_add(&code->frame_index, hash_frame, code->frames.items);
}

void code_init(struct profile *profile)
{
    struct code *code = &profile->code;
    ARRAY_PUSH(code->names, (struct name){.text = alloc_text(span_of(""))});
    ARRAY_PUSH(code->files, (struct file){0});
    ARRAY_PUSH(code->lines, (struct line){0});
    ARRAY_PUSH(code->functions, 0);
    ARRAY_PUSH(code->frames, (struct frame){0});
    code->omitted_name = code_name(profile, span_of(MARKER_OMITTED));
    code->omitted_frame =
        code_frame(profile, (struct frame_key){.kind = FRAME_MARKER,
                                               .file_name = code->omitted_name,
                                               .function_name = code->omitted_name});
}

void code_free(struct code *code)
{
    for (size_t i = 0; i < code->names.count; i++)
        free(code->names.items[i].text);
    for (size_t i = 0; i < code->files.count; i++)
        file_text_free(&code->files.items[i].source);
    free(code->names.items);
    free(code->files.items);
    free(code->lines.items);
    free(code->functions.items);
    free(code->frames.items);
    index_free(&code->name_index);
    index_free(&code->frame_index);
    index_free(&code->function_index);
    map_free(&code->line_by_place);
}

struct place code_frame_place(const struct code *code, uint32_t frame_id)
{
    const struct frame *frame = &code->frames.items[frame_id];
    return (struct place){
        .kind = frame->key.kind,
        .file_id = frame->file,
        .line = frame->key.number,
        .yours = frame->yours,
        .file = code_text(code, frame->key.file_name),
        .function = code_text(code, frame->key.function_name),
    };
}

struct place profile_line(const struct profile *profile, uint32_t line_id)
{
    const struct code *code = &profile->code;
    const struct line *line = &code->lines.items[line_id < code->lines.count ? line_id : 0];
    struct place place = code_frame_place(code, line->frame);
    place.function = code_text(code, line->function_name);
    return place;
}

struct place profile_function(const struct profile *profile, uint32_t function_id)
{
    const struct code *code = &profile->code;
    uint32_t frame = code->functions.items[function_id < code->functions.count ? function_id : 0];
    struct place place = code_frame_place(code, frame);
    place.line = code->frames.items[frame].key.first_line;
    return place;
}

struct place profile_file(const struct profile *profile, uint32_t file_id)
{
    const struct code *code = &profile->code;
    const struct file *file = &code->files.items[file_id < code->files.count ? file_id : 0];
    return (struct place){
        .kind = file->kind,
        .file_id = file_id,
        .yours = file->yours,
        .file = code_text(code, file->name),
        .function = "",
    };
}

uint32_t profile_find_file(const struct profile *profile, const char *path)
{
    return profile->code.names.items[code_find_name(&profile->code, span_of(path))].file;
}

uint32_t profile_find_line(const struct profile *profile, uint32_t file_id, uint32_t number)
{
    return (uint32_t)map_get(&profile->code.line_by_place, pair(file_id, number));
}
