/* The malloc family. Blocks carry no header, so the next allocator's guarantees all hold. */
#include <errno.h>

#include "sampler/program/memory/address_space.h"
#include "sampler/program/memory/raised.h"
#include "sampler/program/memory/sample.h"
#include "sampler/shared/real.h"

/* Runs `call`, which gives a block of `size` bytes, when the countdown has run out. */
#define SAMPLED(size, call)                                                                        \
    ({                                                                                             \
        uint64_t weight = sample_weigh_heap(size);                                                 \
        sample_block(address_space_refuses(NULL, size) ? NULL : (call), weight, weight, false);    \
    })

#define CALLER ((uintptr_t)__builtin_return_address(0))

static SLOW_PATH void *sampled_malloc(size_t size, uintptr_t caller)
{
    void *object = raised_take(size, caller, false);
    return SAMPLED(size, object ? object : real.malloc(size));
}

EXPORT void *malloc(size_t size)
{
    return LIKELY(countdown_allows(&local.heap, size)) ? real.malloc(size)
                                                       : sampled_malloc(size, CALLER);
}

static SLOW_PATH void *sampled_calloc(size_t count, size_t size, uintptr_t caller)
{
    void *object = raised_take(count * size, caller, true);
    return SAMPLED(count * size, object ? object : real.calloc(count, size));
}

/* A product that overflows is refused by the allocator, so it is never recorded. */
EXPORT void *calloc(size_t count, size_t size)
{
    return LIKELY(countdown_allows(&local.heap, count * size))
               ? real.calloc(count, size)
               : sampled_calloc(count, size, CALLER);
}

static SLOW_PATH void *sampled_realloc(void *old, size_t size, bool due)
{
    uint64_t weight = due ? sample_weigh_heap(size) : 0;
    uint64_t volume = weight;
    /* Only growth is new, or a buffer that grows bit by bit would count many times over. */
    if (weight && old) {
        size_t had = raised_holds(old) ? object_pool_size_of(&agent.object_pool, old)
                                       : malloc_usable_size(old);
        volume = had < size ? (uint64_t)((double)weight * (double)(size - had) / (double)size) : 0;
    }
    int32_t slot = sample_detach(old);
    void *block = raised_holds(old)                  ? raised_move_out(old, size ? size : 1)
                  : address_space_refuses(old, size) ? NULL
                                                     : real.realloc(old, size);
    sample_settle(slot, old, block || !size);
    return sample_block(block, weight, volume, false);
}

EXPORT void *realloc(void *old, size_t size)
{
    bool due = !countdown_allows(&local.heap, size);
    return LIKELY(!due && !sample_may_hold(old)) ? real.realloc(old, size)
                                                 : sampled_realloc(old, size, due);
}

static SLOW_PATH void sampled_free(void *block)
{
    sample_settle(sample_detach(block), block, true);
    if (raised_holds(block))
        raised_free(block);
    else
        real.free(block);
}

EXPORT void free(void *block)
{
    if (LIKELY(!sample_may_hold(block)))
        real.free(block);
    else
        sampled_free(block);
}

#define ALIGNED(size, call) (countdown_allows(&local.heap, size) ? (call) : SAMPLED(size, call))

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    return ALIGNED(size, resolved()->aligned_alloc(alignment, size));
}

EXPORT void *memalign(size_t alignment, size_t size)
{
    return ALIGNED(size, resolved()->memalign(alignment, size));
}

EXPORT void *valloc(size_t size)
{
    return ALIGNED(size, resolved()->valloc(size));
}

EXPORT void *pvalloc(size_t size)
{
    return ALIGNED(size, resolved()->pvalloc(size));
}

EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
    if (LIKELY(countdown_allows(&local.heap, size)))
        return resolved()->posix_memalign(block, alignment, size);
    uint64_t weight = sample_weigh_heap(size);
    if (address_space_refuses(NULL, size))
        return ENOMEM;
    int error = resolved()->posix_memalign(block, alignment, size);
    if (weight && !error)
        sample_block(*block, weight, weight, false);
    return error;
}
