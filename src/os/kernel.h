/* What cannot be taken for granted in the kernel.
 *
 * Context: anywhere. Never allocates. */
#pragma once

#include <stdbool.h>

struct os_kernel {
    /* Its CPU clocks only move every 10 ms, and system calls are slow. */
    bool is_gvisor;
    /* A CPU timer's signal never arrives in a blocking call. */
    bool timers_are_safe;
};

struct os_kernel os_kernel_identify(void);

/* Who may read another process's memory, as Yama numbers it: 0 its user, 1 its ancestors, 2 root,
 * 3 nobody. */
int os_kernel_ptrace_scope(void);

bool os_kernel_has_nvidia_driver(void);
