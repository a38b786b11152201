#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "sampler/program/core/object_pool.h"
#include "sampler/shared/countdown.h"

#define BLOCKS 20000

static struct object_pool pool;
static size_t released, visited;

static void release(void *context, void *page)
{
    memset(page, 0, POOL_PAGE);
    ++*(size_t *)context;
}

static void visit(void *context, void *block)
{
    *(size_t *)context += object_pool_holds(&pool, block);
}

static void open_pool(void)
{
    pool.start = aligned_alloc(POOL_PAGE, (size_t)POOL_PAGES * POOL_PAGE);
    pool.release = release;
    pool.context = &released;
}

TestSuite(object_pool, .init = open_pool);

Test(object_pool, blocks_of_any_size_keep_their_bytes_and_empty_pages_go_back)
{
    static uint8_t *blocks[BLOCKS];
    static size_t sizes[BLOCKS];
    uint64_t random = 1;
    size_t live = 0;
    for (int step = 0; step < 10 * BLOCKS; step++) {
        size_t i = random_next(&random) % BLOCKS;
        if (blocks[i]) {
            cr_assert(blocks[i][0] == (uint8_t)i &&
                      !memcmp(blocks[i], blocks[i] + 1, sizes[i] - 1));
            object_pool_return(&pool, blocks[i]);
            blocks[i] = NULL;
            live--;
            continue;
        }
        sizes[i] = 1 + random_next(&random) % POOL_LARGEST;
        blocks[i] = object_pool_take(&pool, sizes[i]);
        cr_assert(blocks[i] && object_pool_size_of(&pool, blocks[i]) >= sizes[i]);
        memset(blocks[i], (uint8_t)i, sizes[i]);
        live++;
    }
    object_pool_each(&pool, visit, &visited);
    cr_assert_eq(visited, live);
    for (size_t i = 0; i < BLOCKS; i++)
        if (blocks[i])
            object_pool_return(&pool, blocks[i]);
    for (size_t page = 0; page < POOL_PAGES; page++)
        cr_assert_eq(pool.pages[page], 0);
    cr_assert_gt(released, pool.used / 2);
}

Test(object_pool, a_full_pool_refuses_until_a_block_comes_back)
{
    void *last = NULL;
    size_t count = 0;
    cr_assert_null(object_pool_take(&pool, POOL_LARGEST + 1));
    for (void *block; (block = object_pool_take(&pool, POOL_LARGEST)); count++)
        last = block;
    cr_assert_eq(count, POOL_PAGES * (POOL_PAGE / POOL_LARGEST));
    object_pool_return(&pool, last);
    cr_assert_eq(object_pool_take(&pool, POOL_LARGEST), last);
}

/* A forked child finds its blocks by this, and would give one that it missed to libc's free. */
Test(object_pool, the_very_first_block_is_visited)
{
    cr_assert(object_pool_take(&pool, 16));
    object_pool_each(&pool, visit, &visited);
    cr_assert_eq(visited, 1);
}
