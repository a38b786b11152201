/* What the agent knows of the process that it is in, and what it may do there. Both sides read it.
 * It outlasts a fork.
 *
 * Context: anywhere. */
#pragma once

#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "os/kernel.h"
#include "python/regions.h"
#include "sampler/shared/greenlets.h"
#include "sampler/shared/interpreter.h"
#include "sampler/shared/settings.h"

struct process {
    /* Program threads record events; memory and copies too; timers may send signals. */
    atomic_bool active, watching_memory, signalling;
    /* What a seccomp filter has ruled out; see program/seccomp.c. */
    atomic_bool avoid_vm_read, avoid_unshare, hands_off, no_new_sampler, no_handover;
    /* A vfork child shares all this state, but has another pid and must not use it. */
    pid_t pid;
    /* NULL until a Python is met. A forked child finds the tables empty. */
    struct shared *shared;
    struct greenlets greenlets;
    /* When it last began to fork. */
    _Atomic int64_t forked_ns;
    /* Those of python/regions.h. The variable is set last. */
    _Atomic uintptr_t context_type, region_variable;

    /* The rest is fixed before the sampler thread starts. */
    struct settings settings;
    struct os_kernel kernel;
    struct interpreter interpreter;
    /* Where sampled small objects are kept; see program/core/object_pool.h. */
    struct range object_pool;
    /* Why the interpreter is left alone, or empty. */
    char refusal[256];
    /* Another tool has asked to be called when CUDA starts. */
    bool injection_taken;
    /* It or its parent was running before the agent started; CUDA may have been too. */
    bool is_late, missed_cuda;
    /* How long it had run by then; otherwise 0. */
    int64_t age_ns;
    /* It was forked from one that was being profiled. */
    bool is_fork;
};

static inline bool process_uses_signals(const struct process *process)
{
    return process->kernel.timers_are_safe && !process->settings.no_signals;
}

/* What the program held as it ended is what counts, so teardown goes unrecorded. */
static inline bool process_records_memory(const struct process *process)
{
    return process->watching_memory && !process->interpreter.is_finalizing();
}

static inline struct py_regions process_regions(const struct process *process)
{
    uintptr_t variable = process->region_variable;
    return (struct py_regions){process->context_type, variable};
}

/* True if it is being profiled and the calling thread may make system calls for that. */
bool process_is_profiled(const struct process *process);

/* The same, whether or not a run is going on. */
bool process_is_known(const struct process *process);

/* Stops recording, for the rest of this run. */
void process_deactivate(struct process *process);

/* The lower of its limits on address space and on data, or RLIM_INFINITY. */
rlim_t process_address_limit(void);
