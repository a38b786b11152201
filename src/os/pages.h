/* Which pages of a process are resident.
 *
 * Context: as os/process.h. */
#pragma once

#include "os/process.h"

#define OS_MAX_PAGES_READ 512

enum os_page {
    OS_PAGE_PRESENT = 1 << 0,
    /* No other mapping, in any process, has it. */
    OS_PAGE_EXCLUSIVE = 1 << 1,
    /* A file's, or shared memory. */
    OS_PAGE_OF_FILE = 1 << 2,
};

/* A descriptor; -1 where the kernel hides them. Another process's takes a debugger's permission. */
int os_pages_open(pid_t pid);

/* Gives each page's bits of enum os_page, or 0. Holds up the process's mmap for microseconds. */
bool os_pages_read(int opened, uint64_t first_page, size_t count, uint8_t *states);

/* Since it began; of all threads for a `tid` of 0. 0 if unknown. */
int64_t os_page_faults(pid_t pid, pid_t tid);

/* Watches a thread that was seen running at `seen_ns` for some microseconds, which is too short to
 * see a huge page's fault. False too if so long has passed that it may be on another line. */
bool os_thread_is_faulting(pid_t pid, pid_t tid, int64_t seen_ns);

/* The most that was ever resident; 0 if unknown. */
int64_t os_resident_peak_bytes(pid_t pid);
