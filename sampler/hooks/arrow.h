/* Samples the buffers of Apache Arrow's mimalloc and jemalloc pools, which never pass through
 * malloc. Its system pool does, and is left alone.
 *
 * Context: hooks, on any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether this is the code of a libarrow whose pools are hooked. */
bool arrow_holds(uintptr_t address);

/* An extension is loaded, and is about to be run. Hooks the pools that it links to. */
void arrow_see_extension(void *extension);
