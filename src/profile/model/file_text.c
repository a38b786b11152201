#include "profile/model/file_text.h"

#include <ctype.h>
#include <stdlib.h>

#include "profile/model/collect.h"
#include "profile/model/model.h"

/* How far above a line its function is looked for. */
#define MAX_FUNCTION_LINES 2000

static bool skip_word(struct span *text, const char *word)
{
    size_t size = strlen(word);
    if (text->size < size || memcmp(text->data, word, size) != 0)
        return false;
    *text = (struct span){text->data + size, text->size - size};
    return true;
}

bool file_text_next_line(struct span *rest, struct span *line)
{
    if (!rest->size)
        return false;
    size_t size = 0;
    while (size < rest->size && rest->data[size] != '\n' && rest->data[size] != '\r')
        size++;
    *line = (struct span){rest->data, size};
    *rest = (struct span){rest->data + size, rest->size - size};
    skip_word(rest, "\r");
    skip_word(rest, "\n");
    return true;
}

struct span file_text_trim(struct span line)
{
    while (line.size && isspace(line.data[0]))
        line = (struct span){line.data + 1, line.size - 1};
    while (line.size && isspace(line.data[line.size - 1]))
        line.size--;
    return line;
}

struct span file_text_identifier(struct span text)
{
    size_t size = 0;
    while (size < text.size && (isalpha(text.data[size]) || text.data[size] == '_' ||
                                text.data[size] >= 0x80 || (size && isdigit(text.data[size]))))
        size++;
    return (struct span){text.data, size};
}

struct span file_text_defined_name(struct span line)
{
    line = file_text_trim(line);
    skip_word(&line, "async ");
    if (!skip_word(&line, "def ") && !skip_word(&line, "class "))
        return (struct span){0};
    line = file_text_trim(line);
    size_t size = 0;
    while (size < line.size && !strchr("(:[ \t", line.data[size]))
        size++;
    return (struct span){line.data, size};
}

struct span file_text_enclosing_name(const struct profile *profile, uint32_t file_id,
                                     uint32_t number)
{
    size_t indent = SIZE_MAX;
    for (uint32_t at = number; at && indent && number - at < MAX_FUNCTION_LINES; at--) {
        struct span line = profile_source_line(profile, file_id, at);
        struct span code = file_text_trim(line);
        /* A closing bracket can stand at the level of its own "def". */
        if (!code.size || strchr("#)]}", code.data[0]) || (size_t)(code.data - line.data) >= indent)
            continue;
        indent = (size_t)(code.data - line.data);
        struct span name = file_text_defined_name(code);
        if (name.size)
            return name;
    }
    return (struct span){0};
}

void file_text_free(struct file_text *source)
{
    free(source->text);
    free(source->line_starts.items);
    *source = (struct file_text){0};
}

static void store(struct file_text *source, struct span text)
{
    source->text = (uint8_t *)alloc_text(text);
    source->size = text.size;
    struct span rest = {source->text, text.size}, line;
    skip_word(&rest, "\xef\xbb\xbf");
    while (file_text_next_line(&rest, &line))
        ARRAY_PUSH(source->line_starts, (uint32_t)(line.data - source->text));
}

void profile_set_source(struct profile *profile, uint32_t file_id, enum source_state state,
                        struct span text)
{
    struct file *file = &profile->code.files.items[file_id];
    struct file_text *source = &file->source;
    size_t others = profile->source_bytes - source->size;
    size_t budget = file->wanted ? PROFILE_MAX_SOURCE_BYTES : PROFILE_MAX_LIBRARY_SOURCE_BYTES;
    if (text.size && (text.size > PROFILE_MAX_SOURCE_SIZE || others + text.size > budget)) {
        state = SOURCE_TOO_LARGE;
        text = span_of("");
    }
    struct span old = {source->text, source->size};
    if (source->known && source->state == state && span_equal(old, text))
        return;
    struct file_text replacement = {
        .known = true, .withheld = file->requested_by && !file->first_line, .state = state};
    store(&replacement, text);
    file_text_free(source);
    *source = replacement;
    profile->source_bytes = others + text.size;
    if (!source->withheld)
        ARRAY_PUSH(profile->source_changes, file_id);
    code_name_lines(profile, file_id);
    profile->revision++;
}

void profile_set_source_as_read(struct profile *profile, uint32_t file_id, enum source_state state,
                                struct span text, struct timespec modified)
{
    struct file *file = &profile->code.files.items[file_id];
    file->modified = modified;
    file->generated = state == SOURCE_MISSING || state == SOURCE_EDITED;
    if (state == SOURCE_EDITED &&
        profile->source_bytes + text.size > PROFILE_MAX_LIBRARY_SOURCE_BYTES) {
        state = SOURCE_TOO_LARGE;
        text = span_of("");
    }
    profile_set_source(profile, file_id, state, text);
}

struct source_request profile_source_request(const struct profile *profile, uint32_t file_id)
{
    const struct file *file = &profile->code.files.items[file_id];
    return (struct source_request){
        .file_id = file_id,
        .path = code_text(&profile->code, file->name),
        .process = profile_process(profile, file->requested_by),
        .modified = file->modified,
    };
}

bool profile_next_source_request(struct profile *profile, struct source_request *request)
{
    if (profile->source_requests_taken == profile->source_requests.count)
        return false;
    *request = profile_source_request(
        profile, profile->source_requests.items[profile->source_requests_taken++]);
    return true;
}

struct source profile_source(const struct profile *profile, uint32_t file_id)
{
    const struct code *code = &profile->code;
    if (file_id >= code->files.count || !code->files.items[file_id].source.known)
        return (struct source){.state = SOURCE_MISSING, .text = span_of("")};
    const struct file_text *source = &code->files.items[file_id].source;
    return (struct source){
        .state = source->state,
        .text = {source->text, source->size},
        .line_count = (uint32_t)source->line_starts.count,
    };
}

struct span profile_source_line(const struct profile *profile, uint32_t file_id, uint32_t number)
{
    struct source source = profile_source(profile, file_id);
    struct span line = span_of("");
    if (number && number <= source.line_count) {
        uint32_t start = profile->code.files.items[file_id].source.line_starts.items[number - 1];
        struct span rest = {source.text.data + start, source.text.size - start};
        file_text_next_line(&rest, &line);
    }
    return line;
}
