/* Adds to sums that lie all over a large array: each addition waits while its sum is fetched. */
#pragma once

#include "base/number.h"
#include "base/span.h"

/* Empty when zeroed. */
struct adder {
    struct {
        int64_t *sum, amount;
    } waiting[32];
    size_t next;
};

static inline void adder_add(struct adder *adder, int64_t *sum, int64_t amount)
{
    __auto_type oldest = &adder->waiting[adder->next++ % COUNT_OF(adder->waiting)];
    __builtin_prefetch(sum, 1);
    if (oldest->sum)
        number_grow(oldest->sum, oldest->amount);
    oldest->sum = sum;
    oldest->amount = amount;
}

/* The sums are right only after this. */
static inline void adder_finish(struct adder *adder)
{
    for (size_t i = 0; i < COUNT_OF(adder->waiting); i++)
        adder_add(adder, NULL, 0);
}
