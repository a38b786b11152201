/* Holds the sampled small objects, which leave pymalloc so that `free` sees them go. In libc's heap
 * each would keep the freed memory around it from going back to the system. Empty when zeroed.
 *
 * Context: allocator hooks, on any thread. Never waits. It outlasts a fork, as the objects do. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define POOL_PAGE 4096
#define POOL_PAGES 4096
#define POOL_STEP 64
#define POOL_CLASSES 9
#define POOL_LARGEST ((size_t)POOL_CLASSES * POOL_STEP)

struct object_pool {
    /* POOL_PAGES pages, or NULL. */
    uint8_t *start;
    /* Gives the memory of an empty page back to the system. */
    void (*release)(void *context, void *page);
    void *context;
    /* For each page: its size class in the top byte, and a bit for each slot in use; 0 if empty. */
    _Atomic uint64_t pages[POOL_PAGES];
    /* No page from this one on has ever been used. */
    atomic_uint used;
    /* For each class, the page that last had room. */
    atomic_uint latest[POOL_CLASSES + 1];
};

static inline bool object_pool_holds(const struct object_pool *pool, const void *block)
{
    return pool->start &&
           (uintptr_t)block - (uintptr_t)pool->start < (size_t)POOL_PAGES * POOL_PAGE;
}

/* NULL when there is no room. */
void *object_pool_take(struct object_pool *pool, size_t size);
void object_pool_return(struct object_pool *pool, void *block);

/* At least what was asked for. */
size_t object_pool_size_of(const struct object_pool *pool, const void *block);

void object_pool_each(const struct object_pool *pool, void (*visit)(void *context, void *block),
                      void *context);
