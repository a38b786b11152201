/* The CPython in this process. The few functions of it that the agent calls run no Python code and
 * need no GIL. */
#pragma once

#include "python/runtime.h"

struct range {
    uintptr_t start, end;
};

static inline bool range_holds(struct range range, uintptr_t address)
{
    return address - range.start < range.end - range.start;
}

/* PyMemAllocatorEx. */
struct py_allocator {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *block, size_t size);
    void (*free)(void *context, void *block);
};

struct interpreter {
    struct py_runtime runtime;
    char version[32];
    /* Its module, its evaluation function, and _PyRuntime, which holds the GIL. */
    struct range module, eval, state;
    /* The modules of libc, of the loader, of whatever provides malloc and of the agent. */
    struct range libc, loader, allocator, agent;
    /* The loader's struct r_debug, which lists the libraries. */
    uintptr_t loader_state;
    /* The second says only that it was built with one. */
    bool is_library, has_jit;

    uintptr_t (*own_thread)(void);
    uintptr_t (*gil_holder)(void);
    int (*is_finalizing)(void);
    void (*get_allocator)(int domain, struct py_allocator *allocator);
    void (*set_allocator)(int domain, const struct py_allocator *allocator);
};

/* False before Python has started, and after it has ended. Context: anywhere. */
static inline bool interpreter_exists(const struct interpreter *interpreter)
{
    const struct py_runtime *runtime = &interpreter->runtime;
    return *(const uintptr_t *)(runtime->address + runtime->at.runtime_interpreters);
}

/* As py_has_subinterpreters, with no reader to pay for. Context: anywhere. */
static inline bool interpreter_has_others(const struct interpreter *interpreter)
{
    const struct py_runtime *runtime = &interpreter->runtime;
    const uintptr_t *list =
        (const uintptr_t *)(runtime->address + runtime->at.runtime_interpreters);
    return list[0] != list[1];
}

/* Context: anywhere. */
bool interpreter_holds_gil(const struct interpreter *interpreter, struct py_reader *reader,
                           uintptr_t thread_state);
