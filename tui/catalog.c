#include "tui/catalog.h"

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

void catalog_free(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->files.capacity; i++)
        source_text_free(&catalog->files.items[i].text);
    free(catalog->files.items);
}

static struct shown_file *file_of(struct catalog *catalog, uint32_t file_id)
{
    ARRAY_RESERVE(catalog->files, (size_t)file_id + 1);
    return &catalog->files.items[file_id];
}

static const char *after_slash(const char *path, const char *end)
{
    const char *slash = memrchr(path, '/', (size_t)(end - path));
    return slash ? slash + 1 : path;
}

const char *catalog_name(struct catalog *catalog, struct place place)
{
    struct shown_file *file = file_of(catalog, place.file_id);
    if (strncmp(place.file, "<frozen importlib.", strlen("<frozen importlib.")) == 0)
        return "<importlib>";
    if (place.file[0] != '/')
        return place.file;
    if (!file->base) {
        const char *base = after_slash(place.file, place.file + strlen(place.file));
        file->longer = after_slash(place.file, base - 1);
        file->ambiguous = strcmp(base, "__init__.py") == 0 || strcmp(base, "__main__.py") == 0;
        for (size_t i = 0; i < catalog->files.capacity; i++) {
            struct shown_file *other = &catalog->files.items[i];
            if (other->base && strcmp(other->base, base) == 0)
                other->ambiguous = file->ambiguous = true;
        }
        file->base = base;
    }
    return file->ambiguous ? file->longer : file->base;
}

struct label catalog_where(struct catalog *catalog, struct place place)
{
    struct label label;
    const char *name = catalog_name(catalog, place);
    const char *tag = place.kind == FRAME_NATIVE ? strstr(name, ".cpython-") : NULL;
    if (tag)
        snprintf(label.text, sizeof label.text, "%.*s.so", (int)(tag - name), name);
    else if (place.line == 0)
        snprintf(label.text, sizeof label.text, "%s", place.kind == FRAME_MARKER ? "" : name);
    else
        snprintf(label.text, sizeof label.text, "%.300s:%u", name, place.line);
    return label;
}

const char *catalog_path(const struct catalog *catalog, struct place place)
{
    if (profile_process_count(catalog->profile) == 0)
        return place.file;
    const char *folder = profile_process_at(catalog->profile, 0)->directory;
    size_t size = strlen(folder);
    bool inside = size > 1 && strncmp(place.file, folder, size) == 0 && place.file[size] == '/';
    return inside ? place.file + size + 1 : place.file;
}

bool catalog_is_nameless(struct place place)
{
    return place.kind == FRAME_NATIVE &&
           strcmp(place.function, after_slash(place.file, place.file + strlen(place.file))) == 0;
}

struct label catalog_function(struct catalog *catalog, struct place place)
{
    struct label label;
    if (catalog_is_nameless(place))
        return catalog_where(catalog, place);
    snprintf(label.text, sizeof label.text, "%s", place.function);
    for (char *part; (part = strstr(label.text, ".<locals>."));) {
        const char *rest = part + strlen(".<locals>");
        memmove(part, rest, strlen(rest) + 1);
    }
    return label;
}

const struct source_text *catalog_text(struct catalog *catalog, uint32_t file_id)
{
    struct shown_file *file = file_of(catalog, file_id);
    struct span bytes = profile_source(catalog->profile, file_id).text;
    if (bytes.data != file->bytes.data || bytes.size != file->bytes.size) {
        source_text_free(&file->text);
        source_text_load(&file->text, bytes);
        file->bytes = bytes;
    }
    return &file->text;
}

struct source_line catalog_statement(struct catalog *catalog, struct place place)
{
    return source_text_statement(catalog_text(catalog, place.file_id), place.line);
}

const char *catalog_caveat(const struct catalog *catalog, uint32_t file_id)
{
    switch (profile_source(catalog->profile, file_id).state) {
    case SOURCE_PRESENT:
        return NULL;
    case SOURCE_EDITED:
        return "edited since the program started, so lines may not match";
    case SOURCE_TOO_LARGE:
        return "source too large to keep";
    default:
        return profile_file(catalog->profile, file_id).file[0] == '<' ? "no source"
                                                                      : "source is missing";
    }
}

bool catalog_match(struct catalog *catalog, struct place place, const char *needle)
{
    return text_find(catalog_where(catalog, place).text, needle) ||
           text_find(place.function, needle) ||
           (strchr(needle, '/') && text_find(place.file, needle)) ||
           text_find(catalog_statement(catalog, place).text, needle);
}
