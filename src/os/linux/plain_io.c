#include "os/plain_io.h"

#include <fcntl.h>
#include <string.h>

#include "os/linux/direct_call.h"
#include "os/linux/procfs.h"

#define PIECE_SIZE 512
/* Longer than a row that is looked for. */
#define PIECE_OVERLAP 32

int os_plain_open(int directory, const char *path)
{
    return (int)direct_call(SYS_openat, directory, (long)path,
                            O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0);
}

int os_plain_reopen(int fd)
{
    char path[OS_PATH_SIZE];
    return os_plain_open(AT_FDCWD, proc_descriptor_path(path, fd));
}

ssize_t os_plain_read(int fd, void *bytes, size_t size, uint64_t offset)
{
    return direct_call(SYS_pread64, fd, (long)bytes, (long)size, (long)offset);
}

void os_plain_close(int fd)
{
    direct_call(SYS_close, fd, 0, 0, 0);
}

struct os_confinement os_confinement(void)
{
    char text[PIECE_SIZE + 1];
    struct os_confinement found = {.may_have_filter = true};
    int fd = os_plain_open(AT_FDCWD, "/proc/thread-self/status");
    if (fd < 0)
        return found;
    found.may_have_filter = false;
    for (ssize_t at = 0, size = PIECE_SIZE; size == PIECE_SIZE; at += PIECE_SIZE - PIECE_OVERLAP) {
        size = os_plain_read(fd, text, PIECE_SIZE, at);
        text[size > 0 ? size : 0] = '\0';
        found.may_have_filter |= size < 0 || strstr(text, "\nSeccomp:\t2");
        found.has_no_new_privs |= strstr(text, "\nNoNewPrivs:\t1") != NULL;
    }
    os_plain_close(fd);
    return found;
}
