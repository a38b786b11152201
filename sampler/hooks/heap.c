/* The malloc family. Blocks carry no header, so the next allocator's guarantees all hold. */
#include <errno.h>
#include <sys/param.h>

#include "sampler/hooks/global.h"
#include "sampler/hooks/python_allocator.h"
#include "sampler/hooks/table.h"
#include "sampler/program/memory/address_space.h"
#include "sampler/program/memory/growth.h"
#include "sampler/program/memory/raised.h"
#include "sampler/program/memory/sample.h"
#include "sampler/program/memory/weigh.h"

#define GLIBC_IS_MMAPPED 2
/* Of a block with its own mapping, where pages are small. */
#define GLIBC_ROUNDING 4096

static inline uint64_t weigh(size_t size)
{
    if (!agent.python_allocator.wrapped && !local.raised_weight && agent.process.watching_memory &&
        !python_allocator_wrap()) {
        /* Every request comes here until the interpreter has chosen its allocator. */
        local.heap = (struct countdown){0};
        return 0;
    }
    return weigh_heap(&agent.process, size);
}

/* These two keep the agent's address, and so a saved register, out of the fast paths below. */
static SLOW_PATH bool is_refused(size_t size)
{
    return address_space_refuses(&agent.process, NULL, size);
}

static bool is_glibcs(uintptr_t function)
{
    return range_holds(agent.process.interpreter.libc, function);
}

/* glibc marks such a block in the word before it. */
static bool has_own_mapping(const void *block)
{
    return is_glibcs((uintptr_t)real.malloc) && !raised_holds(&agent, block) &&
           ((const size_t *)block)[-1] & GLIBC_IS_MMAPPED;
}

static SLOW_PATH void *record(void *block, uint64_t weight, uint64_t volume)
{
    if (!block || !weight)
        return block;
    return sample_block(&agent, block,
                        &(struct sampled_block){.weight = weight,
                                                .volume = volume,
                                                .is_mapped = has_own_mapping(block)});
}

/* Runs `call`, which gives a block of `size` bytes, when the countdown has run out. */
#define SAMPLED(size, call)                                                                        \
    ({                                                                                             \
        uint64_t weight = weigh(size);                                                             \
        record(is_refused(size) ? NULL : (call), weight, weight);                                  \
    })

#define CALLER ((uintptr_t)__builtin_return_address(0))

static SLOW_PATH void *sampled_malloc(size_t size, uintptr_t caller)
{
    void *object = local.raised_weight ? raised_take(&agent, size, caller, false) : NULL;
    return SAMPLED(size, object ? object : real.malloc(size));
}

void *hook_malloc(size_t size)
{
    return LIKELY(countdown_allows(&local.heap, size)) ? real.malloc(size)
                                                       : sampled_malloc(size, CALLER);
}

static SLOW_PATH void *sampled_calloc(size_t count, size_t size, uintptr_t caller)
{
    void *object = local.raised_weight ? raised_take(&agent, count * size, caller, true) : NULL;
    return SAMPLED(count * size, object ? object : real.calloc(count, size));
}

/* A product that overflows is refused by the allocator, so it is never recorded. */
void *hook_calloc(size_t count, size_t size)
{
    return LIKELY(countdown_allows(&local.heap, count * size))
               ? real.calloc(count, size)
               : sampled_calloc(count, size, CALLER);
}

static void *note_growth(struct growth *growth, void *block, size_t size)
{
    size_t slack = growth_note(growth, block, size);
    /* The fast path does not ask. */
    if (slack && !address_space_refuses(&agent.process, block, size + slack))
        growth_allow(&agent, block);
    return block;
}

static SLOW_PATH void *sampled_realloc(void *old, size_t size, bool due)
{
    uint64_t weight = due ? weigh(size) : 0;
    uint64_t volume = weight;
    struct growth *growth = growth_find(old);
    if (weight && old) {
        size_t had = raised_holds(&agent, old) ? object_pool_size_of(&agent.object_pool, old)
                                               : malloc_usable_size(old);
        /* What it has grown unweighed is new too. */
        volume =
            sample_growth(weight, growth && growth->slack ? MIN(had, growth->size) : had, size);
    }
    int32_t slot = sample_detach(&agent, old);
    void *block = raised_holds(&agent, old) ? raised_move_out(&agent, old, size ? size : 1)
                  : address_space_refuses(&agent.process, old, size) ? NULL
                                                                     : real.realloc(old, size);
    sample_settle(&agent, slot, old, block || !size);
    return note_growth(growth, record(block, weight, volume), size);
}

static SLOW_PATH void *weigh_moved(struct growth *growth, void *old, void *block, size_t size)
{
    sample_moved(&agent, old);
    uint64_t weight = countdown_allows(&local.heap, size) ? 0 : weigh(size);
    uint64_t volume = sample_growth(weight, growth->size, size);
    return note_growth(growth, record(block, weight, volume), size);
}

/* The sampler thread makes glibc lock its heap, which costs more than such a resize does. So it is
 * asked once for all that the block may grow unweighed. */
static void *grow_in_glibc(const struct growth *growth, void *old, size_t size)
{
    /* A block with more room than that is another at the same address, and is being shrunk. */
    if (LIKELY(malloc_usable_size(old) - size <= growth->slack + GLIBC_ROUNDING))
        return old;
    int error = errno;
    void *block = real.realloc(old, MAX(size, growth->size + growth->slack));
    errno = error;
    return block ?: real.realloc(old, size);
}

static SLOW_PATH void *grow(struct growth *growth, void *old, size_t size)
{
    void *block = is_glibcs((uintptr_t)real.realloc) && is_glibcs((uintptr_t)malloc_usable_size)
                      ? grow_in_glibc(growth, old, size)
                      : real.realloc(old, size);
    return LIKELY(block == old || !block) ? block : weigh_moved(growth, old, block, size);
}

static SLOW_PATH void *large_realloc(void *old, size_t size)
{
    struct growth *growth = growth_find(old);
    return growth_allows(&agent, growth, size)
               ? grow(growth, old, size)
               : sampled_realloc(old, size, !countdown_allows(&local.heap, size));
}

void *hook_realloc(void *old, size_t size)
{
    if (size >= GROWTH_LEAST_SIZE)
        return large_realloc(old, size);
    bool due = !countdown_allows(&local.heap, size);
    return LIKELY(!due && !sample_may_hold(&agent, old)) ? real.realloc(old, size)
                                                         : sampled_realloc(old, size, due);
}

static SLOW_PATH void sampled_free(void *block)
{
    sample_free(&agent, block);
    if (raised_holds(&agent, block))
        raised_free(&agent, block);
    else
        real.free(block);
}

void hook_free(void *block)
{
    if (LIKELY(!sample_may_hold(&agent, block)))
        real.free(block);
    else
        sampled_free(block);
}

#define ALIGNED(size, call) (countdown_allows(&local.heap, size) ? (call) : SAMPLED(size, call))

void *hook_aligned_alloc(size_t alignment, size_t size)
{
    return ALIGNED(size, resolved()->aligned_alloc(alignment, size));
}

void *hook_memalign(size_t alignment, size_t size)
{
    return ALIGNED(size, resolved()->memalign(alignment, size));
}

void *hook_valloc(size_t size)
{
    return ALIGNED(size, resolved()->valloc(size));
}

void *hook_pvalloc(size_t size)
{
    return ALIGNED(size, resolved()->pvalloc(size));
}

int hook_posix_memalign(void **block, size_t alignment, size_t size)
{
    if (LIKELY(countdown_allows(&local.heap, size)))
        return resolved()->posix_memalign(block, alignment, size);
    uint64_t weight = weigh(size);
    if (is_refused(size))
        return ENOMEM;
    int error = resolved()->posix_memalign(block, alignment, size);
    if (weight && !error)
        record(*block, weight, weight);
    return error;
}

HEAP_HOOKS(EXPORT_HOOK)
