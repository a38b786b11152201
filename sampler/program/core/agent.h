/* The agent's one instance, and each thread's own part of it.
 *
 * Program threads record events (hooks/, cpu/handler.c, memory/sample.c) in the lock-free tables of
 * shared/. The sampler thread alone turns them into totals and streams those. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "os/kernel.h"
#include "sampler/hooks/python_allocator.h"
#include "sampler/program/core/object_pool.h"
#include "sampler/shared/countdown.h"
#include "sampler/shared/cupti_abi.h"
#include "sampler/shared/interpreter.h"
#include "sampler/shared/settings.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define SLOW_PATH __attribute__((noinline))

#define BLOCK_FILTER_BITS 16

struct agent {
    /* Program threads record events; memory and copies too; timers may send signals. */
    atomic_bool active, watching_memory, signalling;
    /* What a seccomp filter has ruled out; see seccomp.c. */
    atomic_bool avoid_vm_read, hands_off, no_new_sampler, no_handover;
    /* It could start no sampler thread, but a forked child may. */
    atomic_bool suspended;
    /* The process that the state below describes. A vfork child shares it, but must not use it. */
    pid_t pid;
    struct settings settings;
    struct os_kernel kernel;
    struct interpreter interpreter;
    /* Why the interpreter is left alone, or empty. */
    char refusal[256];

    struct shared *shared;
    struct sampler *sampler;

    struct python_allocator python_allocator;
    struct object_pool object_pool;
    pthread_key_t exit_key;
    /* The program's action for the timers' signal, while the agent's stands in for it. */
    struct sigaction program_action;
    atomic_bool owns_signal;
    /* Some signal has a handler that is not the interpreter's, and so may not return. */
    atomic_bool has_foreign_handler;

    /* These outlast a fork, as the library and the changes to it do; see gpu/tracing.c. */
    struct cupti cupti;
    bool cupti_loaded, cupti_watched;
    /* Another tool has asked to be called when CUDA starts. */
    bool injection_taken;

    /* How many sampled blocks hash to each byte, so that most frees need no search. */
    _Atomic uint8_t block_filter[1 << BLOCK_FILTER_BITS];
};

struct local {
    struct countdown heap, objects, copies;
    /* A sampled Python object that is on its way to malloc: its weight, and the room that it needs.
     */
    uint64_t raised_weight;
    uint32_t raised_size;
    /* Above zero inside Python's allocator. */
    unsigned in_python_allocator;
    /* Where the sample that is being taken was weighed. */
    struct site *site;
    uint64_t random;
    /* The correlation id of the last GPU launch, plus one. */
    uint64_t last_launch;
    struct thread *thread;
    struct spare_stack *spare;
    /* A signal handler of the program's can allocate in the middle of a hook. */
    bool spare_trace_in_use;
};

extern struct agent agent __attribute__((visibility("hidden")));
extern __thread struct local local __attribute__((visibility("hidden")));

/* What a hook must put back. While it is held, the agent's own copies and allocations, and any
 * error, go unseen by the program and by the profile. */
struct aside {
    uint64_t heap, copies;
    int error;
};

struct aside agent_step_aside(void);
/* For a few small reads, with signals let in: if a handler jumps out, sampling resumes by itself.
 */
struct aside agent_step_aside_briefly(void);
void agent_step_back(struct aside aside);

static inline bool agent_uses_signals(void)
{
    return agent.kernel.timers_are_safe && !agent.settings.no_signals;
}

/* True if this process is being profiled and the calling thread may make system calls for it. */
bool agent_is_here(void);
