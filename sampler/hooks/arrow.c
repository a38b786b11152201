/* The hooks go in each pool's table of virtual methods. Unlike the allocators' own functions, that
 * can be reached in every release, and its Reallocate is told the old size. */
#include "sampler/hooks/arrow.h"

#include "sampler/hooks/global.h"
#include "sampler/hooks/hidden_result.h"
#include "sampler/hooks/table.h"
#include "sampler/program/memory/sample.h"
#include "sampler/program/memory/weigh.h"
#include "sampler/program/redirect.h"

/* Two for each copy of libarrow. Any more go unhooked. */
#define EACH_POOL(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define MAX_POOLS 8

/* Of arrow::MemoryPool, in the order of its table, where two destructors come before them. */
enum method {
    ALLOCATE,
    REALLOCATE,
    FREE,
    METHOD_COUNT
};
#define FIRST_METHOD 2

/* An arrow::Status. */
struct status {
    void *error;
};

struct pool {
    const char *type_name;
    struct range library;
    void *real[METHOD_COUNT];
};

/* These outlast a fork, as the hooks do. */
static struct pool pools[MAX_POOLS];
static atomic_int pool_count;

/* Every empty buffer has the same address, and is never sampled. */
static uint64_t weigh(size_t size)
{
    return LIKELY(countdown_allows(&local.heap, size)) ? 0 : weigh_heap(&agent.process, size);
}

static void record(const struct pool *pool, void *block, uint64_t weight, uint64_t volume)
{
    sample_block(&agent, block,
                 &(struct sampled_block){
                     .weight = weight, .volume = volume, .caller = (uintptr_t)pool->real[FREE]});
}

static void allocate(const struct pool *pool, struct status *status, void *self, int64_t size,
                     int64_t alignment, void **block)
{
    hidden_result_call(status, self, size, alignment, (uintptr_t)block, 0, pool->real[ALLOCATE]);
    uint64_t weight = status->error ? 0 : weigh(size);
    if (weight)
        record(pool, *block, weight, weight);
}

static void reallocate(const struct pool *pool, struct status *status, void *self, int64_t old_size,
                       int64_t size, int64_t alignment, void **block)
{
    void *old = *block;
    int32_t slot = sample_detach(&agent, old);
    hidden_result_call(status, self, old_size, size, alignment, (uintptr_t)block,
                       pool->real[REALLOCATE]);
    sample_settle(&agent, slot, old, !status->error);
    uint64_t weight = status->error ? 0 : weigh(size);
    if (weight)
        record(pool, *block, weight, sample_growth(weight, old_size, size));
}

static void release(const struct pool *pool, void *self, void *block, int64_t size,
                    int64_t alignment)
{
    if (sample_may_hold(&agent, block))
        sample_free(&agent, block);
    ((void (*)(void *, void *, int64_t, int64_t))pool->real[FREE])(self, block, size, alignment);
}

/* Each pool has hooks of its own, so no block can reach another's allocator. */
#define DEFINE_HOOKS(n)                                                                            \
    HIDDEN_RESULT_TARGET void *arrow_allocate_##n(struct status *, void *, int64_t, int64_t,       \
                                                  void **);                                        \
    void *arrow_allocate_##n(struct status *status, void *self, int64_t size, int64_t alignment,   \
                             void **block)                                                         \
    {                                                                                              \
        allocate(&pools[n], status, self, size, alignment, block);                                 \
        return status;                                                                             \
    }                                                                                              \
    HIDDEN_RESULT_TARGET void *arrow_reallocate_##n(struct status *, void *, int64_t, int64_t,     \
                                                    int64_t, void **);                             \
    void *arrow_reallocate_##n(struct status *status, void *self, int64_t old_size, int64_t size,  \
                               int64_t alignment, void **block)                                    \
    {                                                                                              \
        reallocate(&pools[n], status, self, old_size, size, alignment, block);                     \
        return status;                                                                             \
    }                                                                                              \
    static void hook_free_##n(void *self, void *block, int64_t size, int64_t alignment)            \
    {                                                                                              \
        release(&pools[n], self, block, size, alignment);                                          \
    }                                                                                              \
    HIDDEN_RESULT_ENTRY(hook_allocate_##n, arrow_allocate_##n);                                    \
    HIDDEN_RESULT_ENTRY(hook_reallocate_##n, arrow_reallocate_##n);
EACH_POOL(DEFINE_HOOKS)

#define LIST_HOOKS(n) {hook_allocate_##n, hook_reallocate_##n, hook_free_##n},
static void *const hooks[MAX_POOLS][METHOD_COUNT] = {EACH_POOL(LIST_HOOKS)};

/* The pools' own methods have no symbols, but those of a sibling class do. Their names spell out
 * the arguments, and their places in its table are the same in every pool's. */
static bool has_known_methods(void *extension)
{
    static const char *const names[METHOD_COUNT] = {
        [ALLOCATE] = "_ZN5arrow15ProxyMemoryPool8AllocateEllPPh",
        [REALLOCATE] = "_ZN5arrow15ProxyMemoryPool10ReallocateElllPPh",
        [FREE] = "_ZN5arrow15ProxyMemoryPool4FreeEPhll",
    };
    void **table = real.dlsym(extension, "_ZTVN5arrow15ProxyMemoryPoolE");
    for (int i = 0; table && i < METHOD_COUNT; i++)
        if (table[VIRTUAL_TABLE_HEADER + FIRST_METHOD + i] != real.dlsym(extension, names[i]))
            return false;
    return table;
}

static bool is_new(const char *type_name)
{
    for (int i = 0; i < pool_count; i++)
        if (pools[i].type_name == type_name)
            return false;
    return true;
}

static void hook_pool(void *extension, const char *type_name)
{
    struct virtual_table table;
    if (pool_count == MAX_POOLS || !is_new(type_name) || !has_known_methods(extension) ||
        !redirect_find_virtual_table(type_name, FIRST_METHOD + METHOD_COUNT, &table))
        return;
    void **methods = table.methods + FIRST_METHOD;
    int n = pool_count;
    pools[n] = (struct pool){type_name,
                             {table.module_start, table.module_end},
                             {methods[ALLOCATE], methods[REALLOCATE], methods[FREE]}};
    pool_count++;
    /* Free comes first, so that no block is sampled whose end would be missed. */
    for (int i = FREE; i >= ALLOCATE; i--)
        if (!redirect_slot(&methods[i], hooks[n][i]))
            return;
}

/* A lookup in an extension also searches the libraries that it needs. */
void arrow_see_extension(void *extension)
{
    static const char *const types[] = {"_ZTSN5arrow18MimallocMemoryPoolE",
                                        "_ZTSN5arrow18JemallocMemoryPoolE"};
    /* If two threads import at once, a later one of pyarrow's many extensions will do. */
    static atomic_bool busy;
    if (agent.process.settings.cpu_only || agent.process.hands_off || atomic_exchange(&busy, true))
        return;
    struct aside aside = local_step_aside();
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const char *type_name = real.dlsym(extension, types[i]);
        if (type_name)
            hook_pool(extension, type_name);
    }
    local_step_back(aside);
    busy = false;
}

bool arrow_holds(uintptr_t address)
{
    for (int i = 0; i < pool_count; i++)
        if (range_holds(pools[i].library, address))
            return true;
    return false;
}
