#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#if __has_include(<linux/openat2.h>)
#include <linux/openat2.h>
#endif

static bool differs_from_own(pid_t pid, const char *entry)
{
    char theirs_path[64], own_path[64];
    struct stat theirs, own;
    (void)snprintf(theirs_path, sizeof theirs_path, "/proc/%d/%s", pid, entry);
    (void)snprintf(own_path, sizeof own_path, "/proc/self/%s", entry);
    return stat(theirs_path, &theirs) == 0 && stat(own_path, &own) == 0 &&
           (theirs.st_dev != own.st_dev || theirs.st_ino != own.st_ino);
}

int file_root_of(pid_t pid)
{
    if (!differs_from_own(pid, "ns/mnt") && !differs_from_own(pid, "root"))
        return FILE_OWN_ROOT;
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/root", pid);
    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static int open_under(int root, const char *path, int flags)
{
    if (root == FILE_OWN_ROOT)
        return open(path, flags);
#if defined(RESOLVE_IN_ROOT) && defined(SYS_openat2)
    /* An absolute symlink must stay inside that root. */
    struct open_how how = {.flags = (uint64_t)flags, .resolve = RESOLVE_IN_ROOT};
    int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    if (fd >= 0 || (errno != ENOSYS && errno != EPERM))
        return fd;
#endif
    while (*path == '/')
        path++;
    return openat(root, path, flags);
}

static int keep_if_regular(int fd, struct stat *status)
{
    if (fd < 0 || (fstat(fd, status) == 0 && S_ISREG(status->st_mode)))
        return fd;
    close(fd);
    errno = EINVAL;
    return -1;
}

int file_open_regular(int root, const char *path, struct stat *status)
{
    errno = ENOENT;
    int probe = path[0] == '/' ? open_under(root, path, O_PATH | O_CLOEXEC) : -1;
    if (keep_if_regular(probe, status) < 0)
        return -1;
    close(probe);
    int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
    return keep_if_regular(open_under(root, path, flags), status);
}
