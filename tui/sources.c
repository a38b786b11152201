#include "tui/sources.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

struct shown_file {
    /* Both point into the path; NULL until the file is first named. */
    const char *base, *longer;
    bool ambiguous;
    /* The bytes that `text` was made from. */
    struct span bytes;
    struct source_text text;
};

void sources_free(struct sources *sources)
{
    for (size_t i = 0; i < sources->files.capacity; i++)
        source_text_free(&sources->files.items[i].text);
    free(sources->files.items);
}

static struct shown_file *file_of(struct sources *sources, uint32_t file_id)
{
    ARRAY_RESERVE(sources->files, (size_t)file_id + 1);
    return &sources->files.items[file_id];
}

static const char *after_slash(const char *path, const char *end)
{
    const char *slash = memrchr(path, '/', (size_t)(end - path));
    return slash ? slash + 1 : path;
}

const char *sources_name(struct sources *sources, struct place place)
{
    struct shown_file *file = file_of(sources, place.file_id);
    if (place.file[0] != '/')
        return place.file;
    if (!file->base) {
        const char *base = after_slash(place.file, place.file + strlen(place.file));
        file->longer = after_slash(place.file, base - 1);
        file->ambiguous = strcmp(base, "__init__.py") == 0 || strcmp(base, "__main__.py") == 0;
        for (size_t i = 0; i < sources->files.capacity; i++) {
            struct shown_file *other = &sources->files.items[i];
            if (other->base && strcmp(other->base, base) == 0)
                other->ambiguous = file->ambiguous = true;
        }
        file->base = base;
    }
    return file->ambiguous ? file->longer : file->base;
}

struct label sources_where(struct sources *sources, struct place place)
{
    struct label label;
    const char *name = sources_name(sources, place);
    if (place.line == 0)
        snprintf(label.text, sizeof label.text, "%s", place.kind == FRAME_MARKER ? "" : name);
    else
        snprintf(label.text, sizeof label.text, "%.300s:%u", name, place.line);
    return label;
}

const struct source_text *sources_text(struct sources *sources, uint32_t file_id)
{
    struct shown_file *file = file_of(sources, file_id);
    struct span bytes = profile_source(sources->profile, file_id).text;
    if (bytes.data != file->bytes.data || bytes.size != file->bytes.size) {
        source_text_free(&file->text);
        source_text_load(&file->text, bytes);
        file->bytes = bytes;
    }
    return &file->text;
}

struct source_line sources_statement(struct sources *sources, struct place place)
{
    return source_text_statement(sources_text(sources, place.file_id), place.line);
}

const char *sources_caveat(const struct sources *sources, uint32_t file_id)
{
    switch (profile_source(sources->profile, file_id).state) {
    case SOURCE_PRESENT:
        return NULL;
    case SOURCE_EDITED:
        return "edited since the program started, so lines may not match";
    case SOURCE_TOO_LARGE:
        return "source too large to keep";
    default:
        return profile_file(sources->profile, file_id).file[0] == '<' ? "no source"
                                                                      : "source is missing";
    }
}

bool sources_match(struct sources *sources, struct place place, const char *needle)
{
    return text_find(sources_where(sources, place).text, needle) ||
           text_find(place.function, needle) ||
           (strchr(needle, '/') && text_find(place.file, needle)) ||
           text_find(sources_statement(sources, place).text, needle);
}
