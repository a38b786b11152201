#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "os/linux/procfs.h"

/* openat2 is newer than some supported kernels' headers, and the same on both processors. */
#define OPENAT2 437
#define OPENAT2_IN_ROOT 0x10

int os_root_open(pid_t pid)
{
    char path[OS_PATH_SIZE];
    if (proc_is_shared(pid, "ns/mnt") && proc_is_shared(pid, "root"))
        return OS_OWN_ROOT;
    return open(os_place_path(pid, OS_ROOT, path), O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static int open_under(int root, const char *path, int flags)
{
    if (root == OS_OWN_ROOT)
        return open(path, flags);
    /* An absolute symlink must stay inside that root. */
    struct {
        uint64_t flags, mode, resolve;
    } how = {.flags = (uint64_t)flags, .resolve = OPENAT2_IN_ROOT};
    int fd = (int)syscall(OPENAT2, root, path, &how, sizeof how);
    if (fd >= 0 || (errno != ENOSYS && errno != EPERM))
        return fd;
    /* Before Linux 5.6, and in sandboxes that do not know the call. */
    return openat(root, path + strspn(path, "/"), flags);
}

static int keep_if_regular(int fd, struct stat *status)
{
    if (fd < 0 || (fstat(fd, status) == 0 && S_ISREG(status->st_mode)))
        return fd;
    close(fd);
    errno = EINVAL;
    return -1;
}

int os_open_regular(int root, const char *path, struct stat *status)
{
    errno = ENOENT;
    int probe = path[0] == '/' ? open_under(root, path, O_PATH | O_CLOEXEC) : -1;
    if (keep_if_regular(probe, status) < 0)
        return -1;
    close(probe);
    int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
    return keep_if_regular(open_under(root, path, flags), status);
}

int os_open_directory(int root, const char *path)
{
    return open_under(root, path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

const char *os_descriptor_path(int fd, char path[OS_PATH_SIZE])
{
    return proc_descriptor_path(path, fd);
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

enum os_path_kind os_path_kind(const char *path)
{
    if (starts_with(path, "/dev/fd/") || starts_with(path, "/proc/self/fd/"))
        return OS_PATH_DESCRIPTOR;
    if (starts_with(path, "/dev/std") || starts_with(path, "/proc/"))
        return OS_PATH_OF_PROCESS;
    return starts_with(path, "/dev/") && !starts_with(path, "/dev/shm/") ? OS_PATH_DEVICE
                                                                         : OS_PATH_ORDINARY;
}
