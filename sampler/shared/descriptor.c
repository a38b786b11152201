#include "sampler/shared/descriptor.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define HIGHEST_WANTED 1000
#define HIGH_NUMBERS 8

int descriptor_limit(int most)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < (rlim_t)most
               ? (int)limit.rlim_cur
               : most;
}

void descriptor_keep(struct descriptor *descriptor, int number, bool is_private)
{
    *descriptor =
        (struct descriptor){.open = number >= 0, .is_private = is_private, .number = number};
    if (number < 0 || is_private)
        return;
    struct stat status;
    int high = fcntl(number, F_DUPFD_CLOEXEC, descriptor_limit(HIGHEST_WANTED) - HIGH_NUMBERS);
    close(number);
    *descriptor = high >= 0 && fstat(high, &status) == 0
                      ? (struct descriptor){true, false, high, status.st_dev, status.st_ino}
                      : (struct descriptor){0};
}

bool descriptor_is_unchanged(const struct descriptor *descriptor)
{
    struct stat status;
    return descriptor->open && fstat(descriptor->number, &status) == 0 &&
           status.st_dev == descriptor->device && status.st_ino == descriptor->inode;
}

int descriptor_number(struct descriptor *descriptor)
{
    if (!descriptor->is_private)
        descriptor->open = descriptor_is_unchanged(descriptor);
    return descriptor->open ? descriptor->number : -1;
}

void descriptor_close(struct descriptor *descriptor)
{
    if (descriptor_number(descriptor) >= 0)
        close(descriptor->number);
    descriptor->open = false;
}
