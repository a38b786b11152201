/* One Python process that is profiled from outside. */
#pragma once

#include "os/lists.h"
#include "outside/copies.h"
#include "outside/greenlets.h"
#include "outside/idle.h"
#include "outside/resident_memory.h"
#include "outside/thread_table.h"
#include "python/regions.h"
#include "python/tasks.h"
#include "remote/remote.h"

struct tracee {
    pid_t pid;
    /* As it was when first seen. */
    struct os_stat stat;
    struct remote remote;
    struct sender sender;
    struct code_copies copies;
    struct py_hints hints;
    struct py_regions regions;
    size_t modules_seen, modules_searched;
    struct thread_table table;

    int64_t swept_ns;
    /* The process's clocks when last read: precise, of user ticks and of all ticks; and how far
     * each kind of time had moved. */
    int64_t clock_ns, user_ticks_ns, ticks_ns;
    int64_t used_ns, user_used_ns, system_used_ns;
    struct accounts accounts;
    struct idle_search idle;
    int64_t next_clock_ns;
    /* The threads that are not idle, and so are checked in every sweep. */
    ARRAY(struct outside_thread *) active;
    /* The code of the outermost frame of the last stack that was read whole. */
    uintptr_t root;
    /* Fading sums of the threads' time on a CPU, and waiting for one. */
    int64_t recent_cpu_ns, recent_runnable_ns;
    /* Where the only Python thread that ran without the GIL was in the last sweep, or 0. */
    uint32_t host_stack;

    struct resident_memory resident;

    struct py_task_index task_index;
    struct remote_greenlets greenlets;
    struct map tasks_by_stack;
    int64_t tasks_charged_ns, next_count_ns;
    bool had_tasks, told_of_tasks;

    /* What the next status record says, as far as sweeps know it. */
    struct record_status status;
};

/* NULL unless the verdict is REMOTE_READY. */
struct tracee *tracee_new(pid_t pid, enum remote_verdict *verdict, struct error *refusal);
void tracee_free(struct tracee *tracee);

/* Takes `fd`, a connection to the collector, and makes the first sweep. `was_there` is for a
 * process that ran before watching began. */
void tracee_announce(struct tracee *tracee, int fd, bool was_there);

/* Sends what has happened since the last call. False, after saying so, if the process has ended or
 * has become another program. */
bool tracee_report(struct tracee *tracee);
