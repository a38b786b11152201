/* Starts the processes of pytop's that outlive a terminal. */
#pragma once

#include <sys/types.h>

/* Forks. Returns 0 in a child that has a session of its own, every signal blocked and `title` for
 * its command line; else the child's pid, or -1. */
pid_t daemon_fork(const char *title);
