/* Notices jumps in CPU use and in resident memory, while the history still has them in detail. */
#pragma once

#include "profile/model/event_log.h"
#include "profile/model/slice.h"

/* In steps of about a second. */
#define JUMPS_CPU_STEPS 120
#define JUMPS_MEMORY_STEPS 10

struct jump {
    /* Its `start_ns` is 0 between jumps. */
    struct logged_event event;
    /* The level before it; and for CPU the sum over its steps, for memory the highest. */
    double usual, reached;
    size_t steps;
};

/* Empty when zeroed. */
struct jumps {
    /* Of the step that is being added up. */
    int64_t start_ns, cpu_ns, highest_bytes;
    int64_t bytes;
    /* Rings of the steps before it. */
    size_t steps;
    float cpu_percent[JUMPS_CPU_STEPS];
    struct jumps_level {
        int64_t end_ns, bytes;
    } memory[JUMPS_MEMORY_STEPS];
    struct jump of_cpu, of_memory;
};

/* Call once the slice is in the history. */
void jumps_see(struct profile *profile, const struct slice *slice);
