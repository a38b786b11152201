#include "os/pages.h"

#include <unistd.h>

#include "base/clock.h"
#include "os/linux/parse.h"
#include "os/linux/procfs.h"

/* Bits of an entry of `pagemap`. */
#define ENTRY_PRESENT 63
#define ENTRY_OF_FILE 61
#define ENTRY_EXCLUSIVE 56

#define LONGEST_WATCH_NS (500 * NS_PER_US)

int os_pages_open(pid_t pid)
{
    return proc_open(pid, 0, "pagemap");
}

bool os_pages_read(int opened, uint64_t first_page, size_t count, uint8_t *states)
{
    uint64_t entries[OS_MAX_PAGES_READ];
    size_t size = count * sizeof *entries;
    if (count > OS_MAX_PAGES_READ ||
        pread(opened, entries, size, (off_t)(first_page * sizeof *entries)) != (ssize_t)size)
        return false;
    for (size_t i = 0; i < count; i++)
        states[i] =
            (uint8_t)((entries[i] >> ENTRY_PRESENT) *
                      (OS_PAGE_PRESENT | (entries[i] >> ENTRY_EXCLUSIVE & 1) * OS_PAGE_EXCLUSIVE |
                       (entries[i] >> ENTRY_OF_FILE & 1) * OS_PAGE_OF_FILE));
    return true;
}

static int64_t read_faults(pid_t pid, pid_t tid, int opened)
{
    char text[1024];
    struct stat_fields fields;
    proc_reread(pid, tid, "stat", opened, text, sizeof text);
    return parse_stat(text, &fields) ? (int64_t)parse_stat_number(&fields, STAT_MINOR_FAULTS) : 0;
}

int64_t os_page_faults(pid_t pid, pid_t tid)
{
    return read_faults(pid, tid, -1);
}

bool os_thread_is_faulting(pid_t pid, pid_t tid, int64_t seen_ns)
{
    int opened = proc_open(pid, tid, "stat");
    if (opened < 0)
        return false;
    int64_t before = read_faults(pid, tid, opened);
    bool has_faulted = read_faults(pid, tid, opened) > before;
    close(opened);
    return has_faulted && clock_now() - seen_ns < LONGEST_WATCH_NS;
}

int64_t os_resident_peak_bytes(pid_t pid)
{
    char status[PROC_STATUS_SIZE];
    proc_read(pid, 0, "status", status, sizeof status);
    int64_t kilobytes = parse_status_number(status, "VmHWM");
    return kilobytes > 0 ? kilobytes * 1024 : 0;
}
