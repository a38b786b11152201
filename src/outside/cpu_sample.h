/* Decides how much CPU time a check at a running thread stands for, of what kind, and whose. */
#pragma once

#include "outside/snapshot.h"

/* One sweep's check at a thread. */
struct check {
    struct tracee *tracee;
    struct outside_thread *thread;
    int64_t now_ns;
    /* Since the last check at this thread; and how much time this one stands for. */
    int64_t cpu_ns, runnable_ns, weight_ns;
    bool is_new, has_run;
    struct snapshot snapshot;
    /* The Python threads that this sweep has found running without the GIL, and the last one's. */
    int hosts;
    uint32_t host_stack;
};

/* False if the thread has only been woken, and has yet to run. */
bool cpu_sample_take(struct check *check, uint32_t stack, struct account_sample *sample);

/* For a thread that has used the CPU since the last check, and is now elsewhere: on `stack`. */
struct cpu_place cpu_sample_missed(const struct check *check, uint32_t stack);
