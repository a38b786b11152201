#include "outside/pools.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"

#define MAX_DATA_SIZE ((size_t)64 << 20)
#define MAX_POOL_SIZE ((size_t)16 << 10)
#define POOLS_PER_ARENA 64
#define SIZE_STEP 16
#define GC_HEADER_SIZE 16

/* These two are the same in every supported version. */
struct arena {
    /* Its start is 0 once it is freed. */
    uintptr_t start, unused_start;
    uint32_t free_pools, pools;
    uintptr_t links[3];
};

struct pool {
    uintptr_t used, free_block, links[2];
    uint32_t arena, size_class, unused_offset, last_offset;
};

static size_t pool_size(const struct remote *remote)
{
    return remote->runtime.layout->minor < 10 ? MAX_POOL_SIZE / 4 : MAX_POOL_SIZE;
}

static size_t block_size(const struct pool *pool)
{
    return ((size_t)pool->size_class + 1) * SIZE_STEP;
}

static bool read_exactly(const struct remote *remote, uintptr_t address, void *out, size_t size)
{
    return pread(remote->memory, out, size, (off_t)address) == (ssize_t)size;
}

static bool read_pool(const struct remote *remote, uintptr_t address, struct pool *pool)
{
    return read_exactly(remote, address, pool, sizeof *pool) &&
           pool->last_offset + block_size(pool) == pool_size(remote) &&
           pool->unused_offset <= pool_size(remote);
}

/* False from the first entry that was never used. An arena that is not aligned loses a pool. */
static bool read_arena(const struct remote *remote, uintptr_t table, size_t index,
                       struct arena *arena)
{
    return read_exactly(remote, table + index * sizeof *arena, arena, sizeof *arena) &&
           (arena->pools == POOLS_PER_ARENA || arena->pools == POOLS_PER_ARENA - 1) &&
           (!arena->start ||
            arena->unused_start - arena->start <= POOLS_PER_ARENA * pool_size(remote));
}

static bool is_table(const struct remote *remote, uintptr_t table, uintptr_t landmark,
                     const struct pool *pool)
{
    struct arena arena;
    return read_arena(remote, table, pool->arena, &arena) && arena.start &&
           landmark >= arena.start && landmark < arena.unused_start;
}

/* The table has no symbol. */
bool pools_find(struct pools *pools, struct remote *remote)
{
    struct py_reader *reader = remote_begin(remote);
    uintptr_t modules =
        py_word(reader, py_main_interpreter(reader), remote->runtime.at.interp_modules);
    uintptr_t start = modules & -pool_size(remote);
    struct pool pool;
    /* Debug hooks put a header of their own before each object. */
    if (!read_pool(remote, start, &pool) ||
        (modules - start - sizeof pool) % block_size(&pool) != GC_HEADER_SIZE)
        return false;
    *pools = (struct pools){.landmark = modules};
    uintptr_t first = remote->data.address & -sizeof(uintptr_t);
    size_t size = remote->data.size < MAX_DATA_SIZE ? remote->data.size : MAX_DATA_SIZE;
    uintptr_t *words = alloc_zeroed(size + 1, 1);
    size_t count = read_exactly(remote, first, words, size) ? size / sizeof *words : 0, found = 0;
    for (size_t i = 0; i < count && found < COUNT_OF(pools->variables); i++) {
        bool is_in_python = words[i] >= remote->bias && words[i] < first + size;
        if (words[i] && words[i] % SIZE_STEP == 0 && !is_in_python &&
            is_table(remote, words[i], modules, &pool))
            pools->variables[found++] = first + i * sizeof *words;
    }
    free(words);
    return found;
}

static uintptr_t current_table(const struct pools *pools, const struct remote *remote)
{
    struct pool pool;
    if (!read_pool(remote, pools->landmark & -pool_size(remote), &pool))
        return 0;
    for (size_t i = 0; i < COUNT_OF(pools->variables) && pools->variables[i]; i++) {
        uintptr_t table;
        if (read_exactly(remote, pools->variables[i], &table, sizeof table) &&
            is_table(remote, table, pools->landmark, &pool))
            return table;
    }
    return 0;
}

static void visit_pool(const struct remote *remote, uintptr_t address, const struct pool *pool,
                       pools_visitor *visit, void *context)
{
    uintptr_t words[MAX_POOL_SIZE / sizeof(uintptr_t)];
    size_t size = block_size(pool);
    if (!read_exactly(remote, address, words, pool->unused_offset))
        return;
    for (size_t at = sizeof *pool; at + size <= pool->unused_offset; at += size)
        visit(context, address + at, words[at / sizeof *words]);
}

bool pools_visit(const struct pools *pools, struct remote *remote, size_t least, size_t most,
                 pools_visitor *visit, void *context)
{
    uintptr_t table = current_table(pools, remote);
    size_t step = pool_size(remote);
    struct arena arena;
    for (size_t i = 0; table && read_arena(remote, table, i, &arena); i++)
        for (uintptr_t address = (arena.start + step - 1) & -step;
             arena.start && address < arena.unused_start; address += step) {
            struct pool pool;
            if (read_pool(remote, address, &pool) && pool.used && pool.arena == i &&
                block_size(&pool) >= least && block_size(&pool) < most + SIZE_STEP)
                visit_pool(remote, address, &pool, visit, context);
        }
    /* It moves when it grows. */
    return table && table == current_table(pools, remote);
}
