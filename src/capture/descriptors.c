#include "capture/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "os/self.h"

void descriptors_reserve_standard(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
        continue;
    if (fd >= 0)
        close(fd);
}

static void keep_highest(void *context, int fd)
{
    int *highest = context;
    *highest = fd > *highest ? fd : *highest;
}

static int highest_descriptor(void)
{
    int highest = STDERR_FILENO;
    os_each_descriptor(0, keep_highest, &highest);
    return highest;
}

static void release(int fd)
{
    int null = fd <= STDERR_FILENO ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1;
    if (null >= 0)
        dup3(null, fd, O_CLOEXEC);
    close(null >= 0 ? null : fd);
}

void descriptors_keep_only(const int *keep, size_t count)
{
    for (int fd = highest_descriptor(); fd >= 0; fd--) {
        size_t i = 0;
        while (i < count && keep[i] != fd)
            i++;
        if (i == count)
            release(fd);
    }
}

void descriptors_release_inherited(int keep)
{
    /* All that pytop opens itself is closed on exec. */
    for (int fd = highest_descriptor(); fd >= 0; fd--)
        if (fd != keep && fcntl(fd, F_GETFD) == 0)
            release(fd);
}

void descriptors_release_pipes(void)
{
    for (int fd = highest_descriptor(); fd >= 0; fd--)
        if (fd != STDOUT_FILENO && fd != STDERR_FILENO && fcntl(fd, F_GETFD) == 0 && !isatty(fd))
            release(fd);
}

void descriptors_raise_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}
