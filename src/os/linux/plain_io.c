#include "os/plain_io.h"

#include <fcntl.h>

#include "os/linux/direct_call.h"
#include "os/linux/procfs.h"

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
