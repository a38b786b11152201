/* The CPU clocks of threads and processes, for clock_read and for timers.
 *
 * Context: anywhere, signal handlers included. */
#pragma once

#include <sys/types.h>
#include <time.h>

enum os_cpu_clock {
    /* These two move by whole scheduler ticks. Their difference is time in the kernel. */
    OS_CLOCK_TICKS,
    OS_CLOCK_USER_TICKS,
    OS_CLOCK_PRECISE,
};

/* Only for a thread of this process. 0 is the caller. */
clockid_t os_thread_clock(pid_t tid, enum os_cpu_clock kind);

/* For any process: the sum over its threads, ended ones included. */
clockid_t os_process_clock(pid_t pid, enum os_cpu_clock kind);
