/* What the agent cannot take for granted in the kernel. Found once, before Python starts. */
#pragma once

#include <stdbool.h>

struct kernel {
    /* Its CPU clocks only move every 10 ms, and system calls are slow. */
    bool is_gvisor;
    /* A CPU timer's signal never arrives in a blocking call. */
    bool timers_are_safe;
};

struct kernel kernel_identify(void);
