/* Samples a flow of bytes without bias: one byte, chosen at random, from every stride of them.
 * That is far steadier than independent draws, and no pattern in the program can dodge it.
 *
 * Context: anywhere; each countdown belongs to one thread. Zeroed, it is ready to start. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNTDOWN_NEVER ((uint64_t)INT64_MAX)

struct countdown {
    /* Bytes before the chosen one. */
    uint64_t left;
    /* The stride that it stands for, and how much of that follows it. */
    uint32_t stride, rest;
};

/* The fast path. When it says no, call countdown_weigh. It has changed nothing then, so a signal
 * handler that jumps out from between the two leaves the countdown whole. */
static inline bool countdown_allows(struct countdown *countdown, size_t size)
{
    uint64_t left;
    if (__builtin_sub_overflow(countdown->left, size, &left))
        return false;
    countdown->left = left;
    return true;
}

/* The bytes that this request stands for, perhaps 0; its own size when that is large. The stride
 * may change from call to call. */
uint64_t countdown_weigh(struct countdown *countdown, size_t size, uint32_t stride,
                         uint64_t *random);

/* Advances a generator, which seeds itself when it is 0. */
uint32_t random_next(uint64_t *random);
