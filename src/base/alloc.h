/* Allocation for the front end, which exits with status 125 when memory runs out.
 * The agent must not use this. Everything returned is released with free(). */
#pragma once

#include "base/span.h"

void *alloc_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *alloc_resize(void *block, size_t count, size_t size) __attribute__((returns_nonnull));

/* For a block that is about to be filled, whose page faults would take longer than that. */
void alloc_prefer_huge_pages(void *block, size_t size);

/* A terminated copy. */
char *alloc_text(struct span bytes) __attribute__((returns_nonnull));
char *alloc_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Grows an array to hold `needed` items; the new ones are zero. */
void *alloc_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

/* A growable array, empty when zeroed. Growing it moves its items. */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

#define ARRAY_RESERVE(array, needed)                                                               \
    ((array).items = alloc_grow((array).items, &(array).capacity, (needed),                        \
                                sizeof(__typeof__(*(array).items))))

#define ARRAY_PUSH(array, ...)                                                                     \
    do {                                                                                           \
        ARRAY_RESERVE(array, (array).count + 1);                                                   \
        (array).items[(array).count] = (__VA_ARGS__);                                              \
        (array).count++;                                                                           \
    } while (0)
