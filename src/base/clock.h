/* Clocks, in nanoseconds. Safe in a signal handler. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

extern int (*clock_source)(clockid_t clock, struct timespec *time);

/* Reads libc's own clocks from now on. libfaketime stands in for them with ones that may stand
 * still, that the kernel's timers do not follow, and that are unsafe in a signal handler. */
void clock_bypass_fakes(void);

/* Returns -1 when the clock does not exist, as for a thread that has ended. */
static inline int64_t clock_read(clockid_t clock)
{
    struct timespec time;
    return clock_source(clock, &time) == 0 ? time.tv_sec * NS_PER_S + time.tv_nsec : -1;
}

static inline int64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

static inline struct timespec clock_timespec(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / NS_PER_S, .tv_nsec = ns % NS_PER_S};
}
