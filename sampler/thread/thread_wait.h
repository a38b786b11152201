/* What one of the program's threads waits for, by the best means that the kernel allows.
 *
 * Context: the sampler thread. */
#pragma once

#include <sys/types.h>

#include "os/thread.h"
#include "sampler/shared/process.h"
#include "sampler/shared/threads.h"

/* `opened` is the thread's OS_SOURCE_WAIT, or -1. `has_run` is whether it has lately. */
struct os_wait thread_wait_of(const struct process *process, const struct thread *thread,
                              int opened, bool has_run);

/* Nanoseconds spent runnable, or -1. `opened` is the thread's OS_SOURCE_SCHEDULE, or -1. */
int64_t thread_wait_for_cpu_ns(const struct process *process, pid_t tid, int opened);
