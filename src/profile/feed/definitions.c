#include "profile/feed/definitions.h"

#include <stdlib.h>

#include "profile/feed/put.h"
#include "profile/model/model.h"

enum {
    FILE_NEW = 1,
    FILE_TAKEN,
};

void definitions_free(struct definitions *definitions)
{
    map_free(&definitions->names);
    map_free(&definitions->frames);
    map_free(&definitions->stacks);
    map_free(&definitions->files);
    free(definitions->new_files.items);
    free(definitions->lacking.items);
}

static void write_name(const struct profile *profile, struct buffer *out, uint32_t name)
{
    struct span text = span_of(code_text(&profile->code, name));
    text.size = (size_t)number_min((int64_t)text.size, FEED_MAX_NAME_SIZE);
    PUT(out, RECORD_STRING, string, name, text);
}

static void write_frame(const struct profile *profile, struct buffer *out, uint32_t frame)
{
    const struct frame_key *key = &profile->code.frames.items[frame].key;
    PUT(out, RECORD_FRAME, frame, .id = frame, .kind = key->kind, .file = key->file_name,
        .function = key->function_name, .line = key->number, .first_line = key->first_line,
        .origin = key->origin);
}

static void write_stack(const struct profile *profile, struct buffer *out, uint32_t id)
{
    const struct stack *stack = model_stack(profile, id);
    PUT(out, RECORD_STACK, stack, id, stack->parent, stack->frame);
}

bool definitions_write_next(struct definitions *definitions, struct buffer *out)
{
    const struct profile *profile = definitions->profile;
    if (definitions->last_name + 1 < profile->code.names.count)
        write_name(profile, out, ++definitions->last_name);
    else if (definitions->last_frame + 1 < profile->code.frames.count)
        write_frame(profile, out, ++definitions->last_frame);
    else if (definitions->last_stack + 1 < profile->stacks.all.count)
        write_stack(profile, out, ++definitions->last_stack);
    else
        return false;
    return true;
}

/* True the first time. */
static bool is_new(struct map *set, uint32_t last, uint32_t id)
{
    if (id <= last || map_get(set, id))
        return false;
    map_set(set, id, 1);
    return true;
}

uint32_t definitions_need_name(struct definitions *definitions, struct buffer *out, uint32_t name)
{
    if (is_new(&definitions->names, definitions->last_name, name))
        write_name(definitions->profile, out, name);
    return name;
}

uint32_t definitions_need_frame(struct definitions *definitions, struct buffer *out, uint32_t frame)
{
    if (!is_new(&definitions->frames, definitions->last_frame, frame))
        return frame;
    const struct frame *known = &definitions->profile->code.frames.items[frame];
    definitions_need_name(definitions, out, known->key.file_name);
    definitions_need_name(definitions, out, known->key.function_name);
    write_frame(definitions->profile, out, frame);
    if (known->file && !map_get(&definitions->files, known->file)) {
        map_set(&definitions->files, known->file, FILE_NEW);
        ARRAY_PUSH(definitions->new_files, known->file);
    }
    return frame;
}

uint32_t definitions_need_stack(struct definitions *definitions, struct buffer *out, uint32_t stack)
{
    const struct profile *profile = definitions->profile;
    for (uint32_t id = stack; is_new(&definitions->stacks, definitions->last_stack, id);
         id = model_stack(profile, id)->parent)
        ARRAY_PUSH(definitions->lacking, id);
    while (definitions->lacking.count) {
        uint32_t id = definitions->lacking.items[--definitions->lacking.count];
        definitions_need_frame(definitions, out, model_stack(profile, id)->frame);
        write_stack(profile, out, id);
    }
    return stack;
}

bool definitions_is_new_file(const struct definitions *definitions, uint32_t file)
{
    return map_get(&definitions->files, file) == FILE_NEW;
}

uint32_t definitions_take_new_file(struct definitions *definitions)
{
    uint32_t *files = definitions->new_files.items;
    size_t last = --definitions->new_files.count, at = 0;
    while (at < last && !definitions->profile->code.files.items[files[at]].wanted)
        at++;
    uint32_t file = files[at];
    files[at] = files[last];
    map_set(&definitions->files, file, FILE_TAKEN);
    return file;
}
