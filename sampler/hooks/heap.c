/* The malloc family. Blocks carry no header, so the next allocator's guarantees all hold. */
#include <errno.h>

#include "sampler/hooks/global.h"
#include "sampler/hooks/python_allocator.h"
#include "sampler/program/memory/address_space.h"
#include "sampler/program/memory/raised.h"
#include "sampler/program/memory/sample.h"
#include "sampler/shared/real.h"

static SLOW_PATH uint64_t weigh(size_t size)
{
    if (!local.raised_weight && agent.process.watching_memory && !python_allocator_wrap()) {
        /* Every request comes here until the interpreter has chosen its allocator. */
        local.heap = (struct countdown){0};
        return 0;
    }
    return sample_weigh_heap(&agent, size);
}

/* Runs `call`, which gives a block of `size` bytes, when the countdown has run out. */
#define SAMPLED(size, call)                                                                        \
    ({                                                                                             \
        uint64_t weight = weigh(size);                                                             \
        sample_block(&agent, address_space_refuses(&agent.process, NULL, size) ? NULL : (call),    \
                     weight, weight, false);                                                       \
    })

#define CALLER ((uintptr_t)__builtin_return_address(0))

static SLOW_PATH void *sampled_malloc(size_t size, uintptr_t caller)
{
    void *object = raised_take(&agent, size, caller, false);
    return SAMPLED(size, object ? object : real.malloc(size));
}

EXPORT void *malloc(size_t size)
{
    return LIKELY(countdown_allows(&local.heap, size)) ? real.malloc(size)
                                                       : sampled_malloc(size, CALLER);
}

static SLOW_PATH void *sampled_calloc(size_t count, size_t size, uintptr_t caller)
{
    void *object = raised_take(&agent, count * size, caller, true);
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
    uint64_t weight = due ? weigh(size) : 0;
    uint64_t volume = weight;
    /* Only growth is new, or a buffer that grows bit by bit would count many times over. */
    if (weight && old) {
        size_t had = raised_holds(&agent, old) ? object_pool_size_of(&agent.object_pool, old)
                                               : malloc_usable_size(old);
        volume = had < size ? (uint64_t)((double)weight * (double)(size - had) / (double)size) : 0;
    }
    int32_t slot = sample_detach(&agent, old);
    void *block = raised_holds(&agent, old) ? raised_move_out(&agent, old, size ? size : 1)
                  : address_space_refuses(&agent.process, old, size) ? NULL
                                                                     : real.realloc(old, size);
    sample_settle(&agent, slot, old, block || !size);
    return sample_block(&agent, block, weight, volume, false);
}

EXPORT void *realloc(void *old, size_t size)
{
    bool due = !countdown_allows(&local.heap, size);
    return LIKELY(!due && !sample_may_hold(&agent, old)) ? real.realloc(old, size)
                                                         : sampled_realloc(old, size, due);
}

static SLOW_PATH void sampled_free(void *block)
{
    sample_settle(&agent, sample_detach(&agent, block), block, true);
    if (raised_holds(&agent, block))
        raised_free(&agent, block);
    else
        real.free(block);
}

EXPORT void free(void *block)
{
    if (LIKELY(!sample_may_hold(&agent, block)))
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
    uint64_t weight = weigh(size);
    if (address_space_refuses(&agent.process, NULL, size))
        return ENOMEM;
    int error = resolved()->posix_memalign(block, alignment, size);
    if (weight && !error)
        sample_block(&agent, *block, weight, weight, false);
    return error;
}
