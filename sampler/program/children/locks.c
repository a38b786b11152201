#include "sampler/program/children/locks.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/plain_io.h"

bool locks_are_held_on(int directory, const char *path)
{
    static _Atomic ino_t last_locked;
    struct stat status;
    if (!path[0] || fstatat(directory, path, &status, 0) != 0 || !S_ISREG(status.st_mode))
        return false;
    if (status.st_ino == last_locked)
        return true;
    int fd = os_plain_open(directory, path);
    if (fd < 0)
        return false;
    /* A lock of an open file conflicts even with its own process's. */
    struct flock lock = {.l_type = F_WRLCK};
    if (fcntl(fd, F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK || lock.l_pid != getpid()) {
        os_plain_close(fd);
        return false;
    }
    /* Locks outlast an exec, unless it closes this. */
    fcntl(fd, F_SETFD, 0);
    last_locked = status.st_ino;
    return true;
}
