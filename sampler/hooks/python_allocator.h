/* Sees the objects that Python's own allocator serves, which libc never does.
 *
 * The wrappers go in once, directly on the allocator: under tracemalloc's hooks, so that stopping
 * it leaves them, and under the debug hooks, which the interpreter recognises by their address.
 *
 * Context: allocator hooks. */
#pragma once

#include <stdatomic.h>

#include "sampler/shared/interpreter.h"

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
    atomic_bool wrapped;
};

/* Installs the wrappers if they are not in yet. False while it is too early to. */
bool python_allocator_wrap(void);
