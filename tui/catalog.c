#include "tui/catalog.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#define USUAL_FOLDER_WIDTH 24
/* A label has room for this many characters of any size. */
#define WHERE_MAX_WIDTH ((int)sizeof(struct label) / TEXT_UTF8_MAX - 1)

struct shown_file {
    /* NULL until the file is first named. */
    const char *path, *base;
    /* The name must reach back to this character of the path; NULL when `base` is enough. */
    const char *differs;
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

/* Lengthens the name of `file` until it includes the last place where the two paths differ. */
static void tell_apart(struct shown_file *file, const struct shown_file *other)
{
    const char *own = file->base - 1, *theirs = other->base - 1;
    while (own > file->path && theirs > other->path && *own == *theirs) {
        own--;
        theirs--;
    }
    /* "lib" is told from "mylib" without the folder above it. */
    own += *own == '/' && own < file->base - 1;
    if (!file->differs || own < file->differs)
        file->differs = own;
}

static void meet_file(struct catalog *catalog, struct shown_file *file, const char *path)
{
    file->path = path;
    file->base = after_slash(path, path + strlen(path));
    if (strcmp(file->base, "__init__.py") == 0 || strcmp(file->base, "__main__.py") == 0)
        file->differs = file->base - 1;
    for (size_t i = 0; i < catalog->files.capacity; i++) {
        struct shown_file *other = &catalog->files.items[i];
        if (other != file && other->base && strcmp(other->base, file->base) == 0) {
            tell_apart(file, other);
            tell_apart(other, file);
        }
    }
}

const char *catalog_name(struct catalog *catalog, struct place place)
{
    struct shown_file *file = file_of(catalog, place.file_id);
    if (strncmp(place.file, "<frozen importlib.", strlen("<frozen importlib.")) == 0)
        return "<importlib>";
    if (place.file[0] != '/')
        return place.file;
    if (!file->base)
        meet_file(catalog, file, place.file);
    return file->differs ? after_slash(file->path, file->differs) : file->base;
}

/* The parts of a label. `folder` is without its last slash. */
struct where {
    struct span folder, name;
    char suffix[16];
};

static struct where split_where(struct catalog *catalog, struct place place)
{
    const char *whole = place.kind == FRAME_MARKER ? "" : catalog_name(catalog, place);
    const char *name = whole[0] == '<' ? whole : after_slash(whole, whole + strlen(whole));
    struct where where = {.folder = {(const uint8_t *)whole, name > whole ? name - 1 - whole : 0},
                          .name = span_of(name)};
    const char *tag = place.kind == FRAME_NATIVE ? strstr(name, ".cpython-") : NULL;
    if (tag) {
        where.name.size = (size_t)(tag - name);
        snprintf(where.suffix, sizeof where.suffix, ".so");
    } else if (place.line) {
        snprintf(where.suffix, sizeof where.suffix, ":%u", place.line);
    }
    return where;
}

int catalog_where_least_width(struct catalog *catalog, struct place place)
{
    struct where where = split_where(catalog, place);
    return text_width(where.name) + (int)strlen(where.suffix);
}

/* As much of a path of folders as fits with its last slash, keeping the part that `differs`. */
static struct label fit_folder(struct span folder, const char *differs, int width)
{
    struct label label = {""};
    const char *after = "/";
    /* Below the first folder, the paths are the same. */
    const uint8_t *slash = differs ? memchr(folder.data, '/', folder.size) : NULL;
    if (slash && text_width(folder) >= width) {
        folder.size = (size_t)(slash - folder.data);
        after = "/…/";
    }
    int room = width - text_width(span_of(after));
    struct span head = text_head(folder, room - 1), tail = text_tail(folder, room - 1);
    if (folder.size && text_width(folder) <= room)
        snprintf(label.text, sizeof label.text, "%.*s%s", (int)folder.size, folder.data, after);
    else if (folder.size && room > 1 && differs && (const uint8_t *)differs < tail.data)
        snprintf(label.text, sizeof label.text, "%.*s…%s", (int)head.size, head.data, after);
    else if (folder.size && room > 1)
        snprintf(label.text, sizeof label.text, "…%.*s%s", (int)tail.size, tail.data, after);
    return label;
}

struct label catalog_where_within(struct catalog *catalog, struct place place, int width)
{
    struct where where = split_where(catalog, place);
    int room = MIN(width, WHERE_MAX_WIDTH) - (int)strlen(where.suffix);
    bool cut = text_width(where.name) > room;
    struct span name = cut ? text_head(where.name, room - 1) : where.name;
    struct label label = fit_folder(where.folder, file_of(catalog, place.file_id)->differs,
                                    room - text_width(where.name));
    size_t size = strlen(label.text);
    snprintf(label.text + size, sizeof label.text - size, "%.*s%s%s", (int)name.size, name.data,
             cut ? "…" : "", where.suffix);
    return label;
}

struct label catalog_where(struct catalog *catalog, struct place place)
{
    int least = catalog_where_least_width(catalog, place);
    return catalog_where_within(catalog, place, least + USUAL_FOLDER_WIDTH);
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
