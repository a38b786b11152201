/* What the environment asks of the agent. Read before a run starts. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct settings {
    char socket[PATH_MAX];
    char directory[PATH_MAX];
    int rate_hz;
    int64_t period_ns;
    bool cpu_only, no_signals, launched, no_gpu, expects_gpu, connects_once;
};
