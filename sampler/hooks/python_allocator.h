/* Sees the objects that Python's own allocator serves, which libc never does.
 *
 * The wrappers go in directly on the allocator: under tracemalloc's hooks, so that stopping
 * it leaves them, and under the debug hooks, which the interpreter recognises by their address.
 * They take themselves out after a late run.
 *
 * Context: allocator hooks. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

/* Installs the wrappers if they are not in yet. False while it is too early to. */
bool python_allocator_wrap(void);
