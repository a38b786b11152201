#include "sampler/memory/countdown.h"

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
    /* No gap is this long, so such requests always come here and need no estimate. */
    if (size >= (size_t)stride + (countdown->stride > stride ? countdown->stride : stride)) {
        countdown->left += size;
        return size;
    }
    uint64_t weight = 0;
    while ((int64_t)countdown->left < 0) {
        uint32_t chosen = (uint32_t)((uint64_t)random_next(random) * stride >> 32);
        weight += countdown->stride;
        countdown->left += countdown->rest + chosen;
        countdown->stride = stride;
        countdown->rest = stride - chosen;
    }
    return weight;
}
