#include "report/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "os/file.h"

#define MAX_LINK_DEPTH 40

static int folder_size(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

/* The file behind any symbolic links, which need not exist yet. NULL for one that is named by an
 * open descriptor, as /dev/stdout is. */
static char *follow_links(const char *path)
{
    char *current = alloc_text(span_of(path)), link[4096];
    for (int depth = 0; depth < MAX_LINK_DEPTH; depth++) {
        if (os_path_kind(current) == OS_PATH_DESCRIPTOR) {
            free(current);
            return NULL;
        }
        ssize_t size = readlink(current, link, sizeof link);
        if (size <= 0)
            break;
        char *next = alloc_format("%.*s%.*s", link[0] == '/' ? 0 : folder_size(current), current,
                                  (int)size, link);
        free(current);
        current = next;
    }
    return current;
}

/* Where a report goes: `temporary` is renamed to `target`, or both are NULL to write in place. */
struct destination {
    char *target, *temporary;
};

static void free_destination(struct destination *destination)
{
    free(destination->target);
    free(destination->temporary);
}

/* False, with errno set, when `path` cannot be written. */
static bool plan(struct destination *destination, const char *path)
{
    struct stat status;
    *destination = (struct destination){0};
    bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        errno = EISDIR;
    if (exists ? S_ISDIR(status.st_mode) || access(path, W_OK) != 0 : errno != ENOENT || !*path)
        return false;
    if (!exists || S_ISREG(status.st_mode))
        destination->target = follow_links(path);
    if (destination->target)
        destination->temporary = alloc_format("%.*s.pytop-XXXXXX", folder_size(destination->target),
                                              destination->target);
    return true;
}

static int open_temporary(struct destination *destination)
{
    int fd = mkostemp(destination->temporary, O_CLOEXEC);
    if (fd < 0)
        return -1;
    struct stat status;
    mode_t mask = umask(0);
    umask(mask);
    /* Some file systems have no modes, and the report is no worse for that. */
    (void)fchmod(fd,
                 stat(destination->target, &status) == 0 ? status.st_mode & 0777 : 0666 & ~mask);
    return fd;
}

static bool refuse(const char *path, struct error *error)
{
    return error_set(error, "cannot write %s: %s", path, strerror(errno ? errno : EIO));
}

bool output_file_check(const char *path, struct error *error)
{
    struct destination destination;
    bool writable = plan(&destination, path);
    if (writable && destination.temporary) {
        int fd = open_temporary(&destination);
        writable = fd >= 0;
        if (writable) {
            close(fd);
            unlink(destination.temporary);
        }
    }
    if (!writable)
        refuse(path, error);
    free_destination(&destination);
    return writable;
}

/* Closes `fd`. False leaves the first failure in errno. */
static bool write_to(int fd, output_writer *writer, const void *context)
{
    FILE *out = fdopen(fd, "w");
    if (!out) {
        close(fd);
        return false;
    }
    bool written = writer(out, context) && fflush(out) == 0 && !ferror(out);
    int cause = errno;
    bool closed = fclose(out) == 0;
    if (!written)
        errno = cause;
    return written && closed;
}

bool output_file_write(const char *path, output_writer *writer, const void *context,
                       struct error *error)
{
    struct destination destination;
    if (!plan(&destination, path))
        return refuse(path, error);
    int fd = destination.temporary ? open_temporary(&destination)
                                   : open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
    bool saved = fd >= 0 && write_to(fd, writer, context) &&
                 (!destination.temporary || rename(destination.temporary, destination.target) == 0);
    if (!saved)
        refuse(path, error);
    if (!saved && fd >= 0 && destination.temporary)
        unlink(destination.temporary);
    free_destination(&destination);
    return saved;
}
