/* Decides how much CPU time a look at a running thread stands for, of what kind, and whose. */
#pragma once

#include "outside/glimpse.h"

/* One sweep's look at a thread. */
struct look {
    struct subject *subject;
    struct outside_thread *thread;
    int64_t now_ns;
    /* Since the last look at this thread. */
    int64_t wall_ns, cpu_ns, runnable_ns;
    bool is_new, has_run;
    struct glimpse glimpse;
    /* The Python threads that this sweep has found running without the GIL, and the last one's. */
    int hosts;
    uint32_t host_stack;
};

/* The account that the thread's samples are paid from. */
int64_t *cpu_sample_debt(const struct look *look);

/* False if the thread has only been woken, and has yet to run. */
bool cpu_sample_take(struct look *look, uint32_t stack);
