#include "sampler/shared/countdown.h"

#include "base/clock.h"
#include "base/hash.h"

uint32_t random_next(uint64_t *random)
{
    if (!*random)
        *random = hash_word((uint64_t)clock_now() ^ (uintptr_t)random);
    *random += UINT64_C(0x2545f4914f6cdd1d);
    return (uint32_t)(hash_word(hash_word(*random)) >> 32);
}

uint64_t countdown_weigh(struct countdown *countdown, size_t size, uint32_t stride,
                         uint64_t *random)
{
    struct countdown next = *countdown;
    /* No gap is this long, so such requests always come here and need no estimate. */
    if (size >= (size_t)stride + (next.stride > stride ? next.stride : stride))
        return size;
    uint64_t weight = 0;
    for (next.left -= size; (int64_t)next.left < 0;) {
        uint32_t chosen = (uint32_t)((uint64_t)random_next(random) * stride >> 32);
        weight += next.stride;
        next.left += next.rest + chosen;
        next.stride = stride;
        next.rest = stride - chosen;
    }
    *countdown = next;
    return weight;
}
