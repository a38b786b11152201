/* Memory for what the sampler knows of code objects, by handle. Empty when zeroed.
 *
 * Not malloc: that would give the thread an arena of its own, 64 MB of the program's address space.
 * Blocks move together to close gaps, so room that is returned can serve any size.
 *
 * Context: the sampler thread. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define HEAP_SIZE ((size_t)3 << 20)
#define HEAP_HANDLES 32768
#define NO_HANDLE (-1)

struct heap {
    /* Bytes up to the end of the last block; the bytes and the number of blocks in use. */
    size_t end, live, count;
    /* 0 for a handle that has no block. */
    uint32_t offsets[HEAP_HANDLES];
    _Alignas(8) uint8_t bytes[HEAP_SIZE];
};

/* Valid until the next heap_take. NULL for a handle that has no block. */
static inline void *heap_at(struct heap *heap, int32_t handle)
{
    return heap->offsets[handle] ? heap->bytes + heap->offsets[handle] : NULL;
}

/* For a handle that has no block. NULL when there is no room. */
void *heap_take(struct heap *heap, int32_t handle, size_t size);
void heap_return(struct heap *heap, int32_t handle);

size_t heap_size_of(const struct heap *heap, int32_t handle);

/* The handles in use, oldest first. Starts from, and ends with, NO_HANDLE. */
int32_t heap_next(const struct heap *heap, int32_t handle);
