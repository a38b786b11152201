#include "os/ending.h"

#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/linux/parse.h"
#include "os/linux/procfs.h"

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

/* The first version of struct pidfd_info, which is newer than most systems' headers. */
struct process_info {
    uint64_t mask, cgroup;
    uint32_t ids[11];
    int32_t exit_status;
};

#define GET_INFO _IOWR(0xff, 11, struct process_info)
#define INFO_HAS_EXIT (1u << 3)
/* PF_EXITING. */
#define FLAG_EXITING 4

int os_ending_watch(pid_t pid)
{
    int watch = (int)syscall(SYS_pidfd_open, pid, 0);
    if (watch >= 0 && ioctl(watch, GET_INFO, &(struct process_info){.mask = INFO_HAS_EXIT}) != 0) {
        close(watch);
        return -1;
    }
    return watch;
}

static bool read_reaped(int watch, int *status)
{
    struct process_info info = {.mask = INFO_HAS_EXIT};
    if (watch < 0 || ioctl(watch, GET_INFO, &info) != 0 || !(info.mask & INFO_HAS_EXIT))
        return false;
    *status = info.exit_status;
    return true;
}

bool os_ending_read(pid_t pid, int watch, int *status)
{
    char text[2048];
    struct stat_fields fields;
    *status = OS_STATUS_UNKNOWN;
    proc_read(pid, 0, "stat", text, sizeof text);
    /* Asked second, so that it covers a reaping just before the file was read. */
    if (read_reaped(watch, status))
        return true;
    if (!parse_stat(text, &fields))
        return kill(pid, 0) != 0 && errno == ESRCH;
    /* The status reads as 0 without permission, and when only the first thread has left. */
    int shown = (int)parse_stat_number(&fields, STAT_EXIT_STATUS);
    if (shown && parse_stat_number(&fields, STAT_FLAGS) & FLAG_EXITING) {
        *status = shown;
        return true;
    }
    if (fields.state != OS_ENDED || parse_stat_number(&fields, STAT_THREADS) > 1)
        return false;
    return true;
}
