/* How a process ended, for a caller that is not its parent. Not for the agent. */
#pragma once

#include "os/process.h"

#define OS_STATUS_UNKNOWN (-1)

/* A descriptor by which the status can still be read after the process has been reaped, from Linux
 * 6.15; or -1. */
int os_ending_watch(pid_t pid);

/* False while the process runs. `status` is as from waitpid, or OS_STATUS_UNKNOWN: an older kernel
 * keeps it only until the parent asks. `watch` may be -1. */
bool os_ending_read(pid_t pid, int watch, int *status);
