#include "python/file_name.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Drops "." and empty parts, and each ".." with the part before it. */
static void normalise(char *path)
{
    char *out = path;
    for (const char *in = path; *in;) {
        in += strspn(in, "/");
        size_t size = strcspn(in, "/");
        if (size == 2 && in[0] == '.' && in[1] == '.') {
            while (out > path && *--out != '/') {
            }
        } else if (size > 1 || (size == 1 && in[0] != '.')) {
            *out++ = '/';
            memmove(out, in, size);
            out += size;
        }
        in += size;
    }
    *out = '\0';
}

static bool look_up(const char *root, const char *path, struct stat *status)
{
    char whole[PATH_MAX];
    errno = ENAMETOOLONG;
    return snprintf(whole, sizeof whole, "%s%s", root, path) < PATH_MAX && stat(whole, status) == 0;
}

/* A path that leads through a file is in a zip archive. */
static bool found_in(const char *root, const char *directory, struct span name, char *buffer)
{
    struct stat status;
    snprintf(buffer, FILE_NAME_SIZE, "%s/%.*s", directory, (int)name.size, name.data);
    return *directory == '/' && (look_up(root, buffer, &status) || errno == ENOTDIR);
}

struct span file_name_resolve_in(struct span name, struct file_places places,
                                 char buffer[FILE_NAME_SIZE])
{
    if (name.size == 0)
        return span_of("<unknown>");
    if (name.data[0] == '<' && name.data[name.size - 1] == '>')
        return name;
    if (name.data[0] == '/') {
        snprintf(buffer, FILE_NAME_SIZE, "%.*s", (int)name.size, name.data);
    } else if (!found_in(places.root, places.first_directory, name, buffer) &&
               !found_in(places.root, places.directory, name, buffer)) {
        snprintf(buffer, FILE_NAME_SIZE, "<%.*s>", (int)name.size, name.data);
        return span_of(buffer);
    }
    /* After a symbolic link, ".." leads elsewhere; then the name must stay as it is. */
    struct stat before, after;
    bool climbs = strstr(buffer, "/../") && look_up(places.root, buffer, &before);
    normalise(buffer);
    if (climbs && name.data[0] == '/' &&
        (!look_up(places.root, buffer, &after) || after.st_ino != before.st_ino))
        return name;
    return span_of(*buffer ? buffer : "/");
}

struct span file_name_resolve(struct span name, const char *first_directory,
                              char buffer[FILE_NAME_SIZE])
{
    char directory[PATH_MAX];
    if (!name.size || name.data[0] == '/' || !getcwd(directory, sizeof directory))
        directory[0] = '\0';
    return file_name_resolve_in(name, (struct file_places){"", first_directory, directory}, buffer);
}
