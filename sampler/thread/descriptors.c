#include "sampler/thread/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "os/self.h"
#include "sampler/shared/real.h"
#include "sampler/thread/sampler.h"

#define CLOSE_AFTER_UNSHARING (1u << 1)
#define HIGHEST_WANTED 1000
#define HIGH_NUMBERS 8
#define MAX_INHERITED 65536

static int descriptor_limit(int most)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < (rlim_t)most
               ? (int)limit.rlim_cur
               : most;
}

struct kept {
    const int *numbers;
    size_t count;
};

/* The lowest from `first` on, or -1. */
static int next_kept(const struct kept *kept, int first)
{
    int next = -1;
    for (const int *number = kept->numbers; number < kept->numbers + kept->count; number++)
        if (*number >= first && (next < 0 || *number < next))
            next = *number;
    return next;
}

static bool unshare_and_close_ranges(const struct kept *kept)
{
    for (int first = 0, next;; first = next + 1) {
        next = next_kept(kept, first);
        if (next != first &&
            real.syscall(SYS_close_range, first, next < 0 ? ~0u : next - 1u, CLOSE_AFTER_UNSHARING))
            return false;
        if (next < 0)
            return true;
    }
}

static void close_unless_kept(void *kept, int number)
{
    if (next_kept(kept, number) != number)
        close(number);
}

/* Before Linux 5.9. A copy left open here would keep the program's pipes from ending. */
static bool unshare_and_close_each(struct kept *kept)
{
    if (real.unshare(CLONE_FILES) != 0)
        return false;
    if (!os_each_descriptor(agent.shared->control.tid, close_unless_kept, kept))
        for (int number = descriptor_limit(MAX_INHERITED); number-- > 0;)
            close_unless_kept(kept, number);
    return true;
}

void descriptors_go_private(const int *numbers, size_t count)
{
    struct kept kept = {numbers, count};
    agent.sampler->has_own_descriptors =
        unshare_and_close_ranges(&kept) || unshare_and_close_each(&kept);
}

void descriptor_keep(struct descriptor *descriptor, int number)
{
    *descriptor = (struct descriptor){.open = number >= 0, .number = number};
    if (number < 0 || agent.sampler->has_own_descriptors)
        return;
    struct stat status;
    int high = fcntl(number, F_DUPFD_CLOEXEC, descriptor_limit(HIGHEST_WANTED) - HIGH_NUMBERS);
    close(number);
    *descriptor = high >= 0 && fstat(high, &status) == 0
                      ? (struct descriptor){true, high, status.st_dev, status.st_ino}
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
    if (!agent.sampler->has_own_descriptors)
        descriptor->open = descriptor_is_unchanged(descriptor);
    return descriptor->open ? descriptor->number : -1;
}

void descriptor_close(struct descriptor *descriptor)
{
    if (descriptor_number(descriptor) >= 0)
        close(descriptor->number);
    descriptor->open = false;
}
