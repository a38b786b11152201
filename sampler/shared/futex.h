/* Waiting for a word to change.
 *
 * Context: anywhere. */
#pragma once

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "sampler/shared/real.h"

static inline void futex_wait(atomic_uint *word, unsigned seen, int64_t deadline_ns)
{
    struct timespec deadline = clock_timespec(deadline_ns);
    real.syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, seen, &deadline, NULL,
                 FUTEX_BITSET_MATCH_ANY);
}

static inline void futex_wake(atomic_uint *word)
{
    real.syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}
