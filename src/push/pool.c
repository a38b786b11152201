#include "push/pool.h"

#include <stdlib.h>

#include "base/hash.h"

struct span pool_at(const struct pool *pool, uint32_t id)
{
    if (!id)
        return span_of("");
    size_t start = id > 1 ? pool->runs.items[id - 2].end : 0;
    return (struct span){buffer_span(&pool->bytes).data + start,
                         pool->runs.items[id - 1].end - start};
}

static uint64_t hash_of(const void *runs, uint32_t id)
{
    return ((const struct pooled *)runs)[id - 1].hash;
}

/* By words, since most runs are stacks of hundreds of bytes. */
static uint64_t hash_run(struct span bytes)
{
    uint64_t hash = 0, word;
    for (; bytes.size >= sizeof word; bytes.data += sizeof word, bytes.size -= sizeof word) {
        memcpy(&word, bytes.data, sizeof word);
        hash = hash_word(hash ^ word);
    }
    return hash ^ hash_span(bytes);
}

uint32_t pool_intern(struct pool *pool, const void *data, size_t size)
{
    if (!size)
        return 0;
    struct span bytes = {data, size};
    uint64_t hash = hash_run(bytes), probe = hash;
    for (uint32_t id; (id = index_next(&pool->index, &probe));)
        if (hash_of(pool->runs.items, id) == hash && span_equal(pool_at(pool, id), bytes))
            return id;
    buffer_append(&pool->bytes, bytes);
    ARRAY_PUSH(pool->runs, (struct pooled){buffer_span(&pool->bytes).size, hash});
    return index_add(&pool->index, hash_of, pool->runs.items);
}

void pool_free(struct pool *pool)
{
    buffer_free(&pool->bytes);
    free(pool->runs.items);
    index_free(&pool->index);
}
