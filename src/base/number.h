/* Small helpers for counters. */
#pragma once

#include <stdint.h>

#define BYTES_PER_MB 1048576.0

/* Stops at the largest magnitude instead of wrapping, so the sum can always be negated. */
static inline int64_t number_add(int64_t a, int64_t b)
{
    int64_t sum;
    if (__builtin_add_overflow(a, b, &sum) || sum == INT64_MIN)
        return b < 0 ? -INT64_MAX : INT64_MAX;
    return sum;
}

static inline void number_grow(int64_t *sum, int64_t amount)
{
    *sum = number_add(*sum, amount);
}

static inline int64_t number_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t number_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t number_within(int64_t value, int64_t low, int64_t high)
{
    return number_min(number_max(value, low), high);
}

/* Rounds, and stops well short of the largest magnitude. */
static inline int64_t number_from_double(double value)
{
    if (value > -0x1p62 && value < 0x1p62)
        return (int64_t)(value < 0 ? value - 0.5 : value + 0.5);
    return value < 0 ? -(INT64_C(1) << 62) : INT64_C(1) << 62;
}

/* For qsort: negative, zero or positive as `a` is below, at or above `b`. */
#define NUMBER_ORDER(a, b) (((a) > (b)) - ((a) < (b)))
