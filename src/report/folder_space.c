#include "report/folder_space.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/number.h"

/* Another recorder may share the folder, so it is listed again, less often the more it holds. */
#define LISTING_PAUSE_EACH_NS (20 * NS_PER_MS)

bool folder_space_prepare(const char *folder)
{
    char *path = alloc_text(span_of(folder));
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    free(path);
    struct stat status;
    if ((mkdir(folder, 0777) != 0 && errno != EEXIST) || stat(folder, &status) != 0)
        return false;
    errno = ENOTDIR;
    return S_ISDIR(status.st_mode) && access(folder, R_OK | W_OK | X_OK) == 0;
}

static bool is_other(const struct folder_space *space, const struct folder_file *file)
{
    return !file->is_gzipped && !(space->path && strcmp(file->path, space->path) == 0);
}

static void list_others(struct folder_space *space)
{
    recording_folder_list(space->folder, &space->others);
    space->others_bytes = 0;
    for (size_t i = 0; i < space->others.count; i++) {
        struct folder_file *file = &space->others.items[i];
        file->bytes = is_other(space, file) ? file->bytes : -1;
        space->others_bytes += number_max(file->bytes, 0);
    }
    space->next_listing_ns = clock_now() + (int64_t)space->others.count * LISTING_PAUSE_EACH_NS;
}

/* A recorder holds a lock on the file that it writes. */
static bool remove_if_closed(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return errno == ENOENT;
    bool is_open = flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    bool removed = !is_open && unlink(path) == 0;
    close(fd);
    return removed;
}

static bool remove_oldest(struct folder_space *space, bool spares_newest)
{
    size_t count = space->others.count;
    while (count && space->others.items[count - 1].bytes < 0)
        count--;
    for (size_t i = 0; i + spares_newest < count; i++) {
        struct folder_file *file = &space->others.items[i];
        if (file->bytes < 0 || !remove_if_closed(file->path))
            continue;
        space->others_bytes -= file->bytes;
        file->bytes = -1;
        return true;
    }
    return false;
}

/* Whatever else fills the disk would take each piece that is freed, so the last file stays. A
 * removal may free nothing, as under a snapshot, so none follows one that did not help. */
static bool frees_disk(struct folder_space *space)
{
    int cause = errno;
    space->removes_in_vain |= space->has_just_removed;
    space->has_just_removed = (cause == ENOSPC || cause == EDQUOT) && !space->removes_in_vain &&
                              remove_oldest(space, !space->is_established);
    errno = cause;
    return space->has_just_removed;
}

static ssize_t store(struct folder_space *space, const char *bytes, size_t size)
{
    if (clock_now() >= space->next_listing_ns)
        list_others(space);
    while (space->others_bytes + space->file_bytes + (int64_t)size > space->keep_bytes) {
        if (!remove_oldest(space, false)) {
            errno = EOVERFLOW;
            return 0;
        }
    }
    for (size_t done = 0; done < size;) {
        ssize_t written = write(space->fd, bytes + done, size - done);
        if (written <= 0 && !frees_disk(space))
            return 0;
        done += (size_t)number_max(written, 0);
        space->file_bytes += number_max(written, 0);
        space->has_just_removed &= written <= 0;
    }
    return (ssize_t)size;
}

/* No file is removed for a head that cannot fit. */
static ssize_t take(void *cookie, const char *bytes, size_t size)
{
    struct folder_space *space = cookie;
    if (space->is_established)
        return store(space, bytes, size);
    buffer_append(&space->head, (struct span){(const uint8_t *)bytes, size});
    errno = EOVERFLOW;
    return (int64_t)buffer_span(&space->head).size > space->keep_bytes ? 0 : (ssize_t)size;
}

bool folder_space_establish(struct folder_space *space)
{
    struct span head = buffer_span(&space->head);
    space->is_established = store(space, (const char *)head.data, head.size) > 0;
    space->removes_in_vain &= !space->is_established;
    buffer_consume(&space->head, head.size);
    return space->is_established;
}

static int close_file(void *cookie)
{
    struct folder_space *space = cookie;
    if (!space->is_established)
        unlink(space->path);
    free(space->path);
    space->path = NULL;
    buffer_free(&space->head);
    recording_folder_free(&space->others);
    return close(space->fd);
}

FILE *folder_space_open(struct folder_space *space, int64_t start_ns, uint32_t recorder)
{
    if (!folder_space_prepare(space->folder))
        return NULL;
    list_others(space);
    space->file_bytes = 0;
    space->is_established = false;
    for (;; start_ns += errno == EEXIST ? NS_PER_MS : 0) {
        char *path = recording_folder_path(space->folder, start_ns, recorder);
        space->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (space->fd >= 0) {
            space->path = path;
            break;
        }
        free(path);
        if (errno != EEXIST && !frees_disk(space))
            return NULL;
    }
    flock(space->fd, LOCK_EX | LOCK_NB);
    FILE *out =
        fopencookie(space, "w", (cookie_io_functions_t){.write = take, .close = close_file});
    if (out)
        setvbuf(out, NULL, _IONBF, 0);
    else
        close_file(space);
    return out;
}

int64_t folder_space_room(const struct folder_space *space)
{
    struct statvfs disk;
    if (fstatvfs(space->fd, &disk) != 0 || !disk.f_blocks)
        return space->keep_bytes;
    double room = (double)disk.f_bavail * (double)disk.f_frsize +
                  (double)(space->others_bytes + space->file_bytes);
    return number_min(space->keep_bytes, number_from_double(room));
}

bool folder_space_has_lost_file(const struct folder_space *space)
{
    struct stat status;
    return fstat(space->fd, &status) == 0 && !status.st_nlink;
}
