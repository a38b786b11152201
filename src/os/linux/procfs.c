#include "os/linux/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/linux/direct_call.h"
#include "os/linux/parse.h"

#define LISTING_SIZE 16384

/* Not snprintf, which takes much stack. */
static char *append_number(char *at, unsigned number)
{
    char *end = at + 1;
    for (unsigned rest = number; rest >= 10; rest /= 10)
        end++;
    *end = '\0';
    for (char *digit = end; digit > at; number /= 10)
        *--digit = (char)('0' + number % 10);
    return end;
}

static char *append(char *at, const char *text)
{
    while ((*at = *text++))
        at++;
    return at;
}

const char *proc_path(char path[OS_PATH_SIZE], pid_t pid, pid_t tid, const char *name)
{
    char *at = append(path, "/proc/");
    at = pid == OS_SELF          ? append(at, "self")
         : pid == OS_THIS_THREAD ? append(at, "thread-self")
                                 : append_number(at, (unsigned)pid);
    if (tid)
        at = append_number(append(at, "/task/"), (unsigned)tid);
    append(append(at, "/"), name);
    return path;
}

const char *proc_descriptor_path(char path[OS_PATH_SIZE], int fd)
{
    append_number(append(path, "/proc/self/fd/"), (unsigned)fd);
    return path;
}

int proc_open(pid_t pid, pid_t tid, const char *name)
{
    char path[OS_PATH_SIZE];
    return open(proc_path(path, pid, tid, name), O_RDONLY | O_CLOEXEC);
}

static size_t terminate(char *text, ssize_t got)
{
    size_t size = got > 0 ? (size_t)got : 0;
    text[size] = '\0';
    return size;
}

static size_t read_text(int fd, char *text, size_t capacity)
{
    return terminate(text, fd < 0 ? 0 : pread(fd, text, capacity - 1, 0));
}

size_t proc_read_path(const char *path, char *text, size_t capacity)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    size_t size = read_text(fd, text, capacity);
    if (fd >= 0)
        close(fd);
    return size;
}

size_t proc_read(pid_t pid, pid_t tid, const char *name, char *text, size_t capacity)
{
    char path[OS_PATH_SIZE];
    return proc_read_path(proc_path(path, pid, tid, name), text, capacity);
}

size_t proc_reread(pid_t pid, pid_t tid, const char *name, int opened, char *text, size_t capacity)
{
    return read_text(opened, text, capacity) ?: proc_read(pid, tid, name, text, capacity);
}

size_t proc_link(pid_t pid, pid_t tid, const char *name, char *target, size_t capacity)
{
    char path[OS_PATH_SIZE];
    proc_path(path, pid, tid, name);
    return terminate(target, readlinkat(AT_FDCWD, path, target, capacity - 1));
}

int proc_is_shared(pid_t pid, const char *name)
{
    char path[OS_PATH_SIZE];
    struct stat theirs, own;
    if (stat(proc_path(path, pid, 0, name), &theirs) != 0 ||
        stat(proc_path(path, OS_SELF, 0, name), &own) != 0)
        return -1;
    return theirs.st_dev == own.st_dev && theirs.st_ino == own.st_ino;
}

/* Not opendir, which allocates. */
bool proc_each_number(int fd, os_number_visitor *visit, void *context)
{
    _Alignas(struct dirent64) char entries[LISTING_SIZE];
    if (fd < 0)
        return false;
    for (long size; (size = direct_call(SYS_getdents64, fd, (long)entries, sizeof entries, 0)) > 0;)
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            const char *name = entry->d_name;
            int number = (int)parse_number(&name, 10);
            if (name != entry->d_name)
                visit(context, number);
            at += entry->d_reclen;
        }
    close(fd);
    return true;
}

bool proc_each_piece(int fd, char separator, void (*visit)(void *context, const char *piece),
                     void *context)
{
    char text[2 * PATH_MAX];
    size_t held = 0;
    bool is_too_long = false;
    if (fd < 0)
        return false;
    for (ssize_t size; (size = read(fd, text + held, sizeof text - held)) > 0;) {
        char *piece = text, *end = text + held + size;
        for (char *stop; (stop = memchr(piece, separator, end - piece)); piece = stop + 1) {
            *stop = '\0';
            if (!is_too_long)
                visit(context, piece);
            is_too_long = false;
        }
        held = end - piece;
        is_too_long |= held == sizeof text;
        held = is_too_long ? 0 : held;
        memmove(text, piece, held);
    }
    close(fd);
    return true;
}
