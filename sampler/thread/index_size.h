/* How much of an open-addressed index is in use. Spreading a few entries over all of it would touch
 * every page, at the cost of start-up time and memory.
 *
 * Context: anywhere. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SMALLEST_INDEX 2048

/* The power of two that is over twice `count`. */
static inline size_t index_size(uint32_t count)
{
    return count < SMALLEST_INDEX / 2 ? SMALLEST_INDEX : (size_t)4 << (31 - __builtin_clz(count));
}

/* True if the latest entry has made it larger, so that all must be placed again. */
static inline bool index_has_grown(uint32_t count)
{
    return index_size(count) != index_size(count - 1);
}
