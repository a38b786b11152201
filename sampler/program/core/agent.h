/* The state of the program's side. There is one instance, which only hooks/ can name. */
#pragma once

#include <linux/capability.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "sampler/program/children/inherited.h"
#include "sampler/program/core/local.h"
#include "sampler/program/core/object_pool.h"
#include "sampler/shared/cupti_abi.h"
#include "sampler/shared/shared.h"

#define BLOCK_FILTER_BITS 16
#define GROWTH_MARK_BITS 8

/* Of Python's allocators; see hooks/python_allocator.h. */
enum domain {
    DOMAIN_RAW,
    DOMAIN_MEM,
    DOMAIN_OBJECT,
    DOMAIN_COUNT
};

struct python_allocator {
    struct py_allocator next[DOMAIN_COUNT];
    /* Requests up to this size never reach libc by themselves. */
    size_t small_limit;
    /* What the debug hooks add to each request. */
    size_t padding;
    atomic_bool wrapped, is_unwrapping;
};

/* What decides whether setuid and its kin succeed, and what they leave. */
struct credentials {
    uid_t users[3];
    gid_t groups[3];
    struct __user_cap_data_struct capabilities[_LINUX_CAPABILITY_U32S_3];
    int securebits;
};

/* See program/rights.h. */
struct rights {
    /* NULL once it has ended. */
    struct thread *_Atomic model;
    struct credentials credentials;
    /* Threads that are in a fork, and those that are replacing the sampler. */
    atomic_int forking, replacing;
};

typedef void signal_handler(int number, siginfo_t *info, void *context);

struct agent {
    struct process process;
    struct sampler *sampler;
    /* It could start no sampler thread, but a forked child may. */
    atomic_bool suspended;
    struct rights rights;
    pthread_key_t exit_key;
    /* Where a pthread_t keeps its thread's id; known from the first late run. */
    int32_t handle_tid;
    /* One more than the seccomp filters that a late run has been found safe under; at first 0. */
    int filters_tried;
    /* It was not preloaded, and has patched its hooks in. */
    bool is_patched_in;
    /* NULL until the hooks that need an interpreter are in. */
    void (*next_code_destructor)(void *code);

    /* The program's action for the timers' signal, while the agent's stands in for it. */
    struct sigaction program_action;
    atomic_bool owns_signal;
    /* Some signal has a handler that is not the interpreter's, and so may not return. */
    atomic_bool has_foreign_handler;

    /* These outlast a fork, as the library and the changes to it do; see program/gpu/tracing.c. */
    struct cupti cupti;
    bool cupti_loaded, cupti_watched;

    struct python_allocator python_allocator;
    struct inherited inherited;
    struct object_pool object_pool;
    /* How many sampled blocks hash to each byte, so that most frees need no search. */
    _Atomic uint8_t block_filter[1 << BLOCK_FILTER_BITS];
    /* See program/memory/growth.h. */
    _Atomic uintptr_t growth_marks[1 << GROWTH_MARK_BITS];
};
