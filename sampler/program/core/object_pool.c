#include "sampler/program/core/object_pool.h"

#include <assert.h>

#define CLASS_SHIFT 56
#define SLOT_BITS ((UINT64_C(1) << CLASS_SHIFT) - 1)
/* Of no class, so that nobody takes a slot meanwhile. */
#define BEING_RELEASED UINT64_MAX
/* These are kept when empty, or churn would cost a system call and a fault for each sample. */
#define WARM_PAGES 128

static size_t slot_size(uint64_t state)
{
    return (state >> CLASS_SHIFT) * POOL_STEP;
}

static uint8_t *slot_at(const struct object_pool *pool, size_t page, uint64_t state, int slot)
{
    return pool->start + page * POOL_PAGE + slot * slot_size(state);
}

static void *take_from(struct object_pool *pool, unsigned page, uint64_t size_class)
{
    uint64_t state = atomic_load_explicit(&pool->pages[page], memory_order_relaxed);
    while (!state || state >> CLASS_SHIFT == size_class) {
        int slot = __builtin_ctzll(~(state & SLOT_BITS));
        uint64_t next = state | size_class << CLASS_SHIFT;
        if (slot == CLASS_SHIFT || (slot + 1) * slot_size(next) > POOL_PAGE)
            break;
        if (atomic_compare_exchange_weak(&pool->pages[page], &state, next | UINT64_C(1) << slot))
            return slot_at(pool, page, next, slot);
    }
    return NULL;
}

void *object_pool_take(struct object_pool *pool, size_t size)
{
    if (!pool->start || size > POOL_LARGEST)
        return NULL;
    size_t size_class = size ? (size + POOL_STEP - 1) / POOL_STEP : 1;
    /* A class that has had no page yet names the first, which `used` may not count. */
    void *block = pool->used ? take_from(pool, pool->latest[size_class], size_class) : NULL;
    for (unsigned page = 0; !block && page < POOL_PAGES; page++) {
        block = take_from(pool, page, size_class);
        if (!block)
            continue;
        pool->latest[size_class] = page;
        for (unsigned used = pool->used; used <= page;)
            atomic_compare_exchange_weak(&pool->used, &used, page + 1);
    }
    return block;
}

static size_t page_of(const struct object_pool *pool, const void *block)
{
    assert(object_pool_holds(pool, block));
    return (size_t)((const uint8_t *)block - pool->start) / POOL_PAGE;
}

size_t object_pool_size_of(const struct object_pool *pool, const void *block)
{
    return slot_size(pool->pages[page_of(pool, block)]);
}

void object_pool_return(struct object_pool *pool, void *block)
{
    size_t page = page_of(pool, block);
    uint64_t state = pool->pages[page], next;
    assert(state && state != BEING_RELEASED);
    uint64_t bit = UINT64_C(1) << (uintptr_t)block % POOL_PAGE / slot_size(state);
    assert(state & bit);
    do
        next = state & SLOT_BITS & ~bit ? state & ~bit : page < WARM_PAGES ? 0 : BEING_RELEASED;
    while (!atomic_compare_exchange_weak(&pool->pages[page], &state, next));
    if (next != BEING_RELEASED)
        return;
    pool->release(pool->context, pool->start + page * POOL_PAGE);
    pool->pages[page] = 0;
}

void object_pool_each(const struct object_pool *pool, void (*visit)(void *context, void *block),
                      void *context)
{
    for (size_t page = 0; page < pool->used; page++) {
        uint64_t state = pool->pages[page];
        for (uint64_t slots = state == BEING_RELEASED ? 0 : state & SLOT_BITS; slots;
             slots &= slots - 1)
            visit(context, slot_at(pool, page, state, __builtin_ctzll(slots)));
    }
}
