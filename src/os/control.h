/* Changes that pytop makes to its own processes. Not for the agent. */
#pragma once

#include <signal.h>

/* Replaces what `ps` shows, so that `pkill -f job.py` does not match a helper. This overwrites
 * main's arguments. */
void os_set_title(const char *title);

void os_forbid_core_dump(void);

/* Blocks `signals` and returns a descriptor that reads them: `fd`, or a new one for -1. */
int os_signals_take(int fd, const sigset_t *signals);

/* The next signal that is pending there, or 0. It passes over those that the kernel raises for this
 * process's own children and failed writes. */
int os_signals_next(int fd);
