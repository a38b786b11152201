#include "push/pool.h"

#include <stdlib.h>

#include "base/hash.h"

struct span pool_at(const struct pool *pool, uint32_t id)
{
    if (!id)
        return span_of("");
    size_t start = id > 1 ? pool->ends.items[id - 2] : 0;
    return (struct span){buffer_span(&pool->bytes).data + start, pool->ends.items[id - 1] - start};
}

static uint64_t hash_of(const void *pool, uint32_t id)
{
    return hash_span(pool_at(pool, id));
}

uint32_t pool_intern(struct pool *pool, const void *data, size_t size)
{
    if (!size)
        return 0;
    struct span bytes = {data, size};
    uint64_t probe = hash_span(bytes);
    for (uint32_t id; (id = index_next(&pool->index, &probe));)
        if (span_equal(pool_at(pool, id), bytes))
            return id;
    buffer_append(&pool->bytes, bytes);
    ARRAY_PUSH(pool->ends, buffer_span(&pool->bytes).size);
    return index_add(&pool->index, hash_of, pool);
}

void pool_free(struct pool *pool)
{
    buffer_free(&pool->bytes);
    free(pool->ends.items);
    index_free(&pool->index);
}
