/* Memory for what the sampler knows of code objects. Empty when zeroed.
 *
 * Not malloc: that would give the thread an arena of its own, 64 MB of the program's address space.
 *
 * Context: the sampler thread. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define HEAP_SIZE ((size_t)8 << 20)
#define HEAP_CLASSES 20

struct heap {
    size_t used;
    void *free_lists[HEAP_CLASSES];
    _Alignas(16) uint8_t bytes[HEAP_SIZE];
};

/* NULL when there is no room. */
void *heap_take(struct heap *heap, size_t size);
void heap_return(struct heap *heap, void *block, size_t size);
