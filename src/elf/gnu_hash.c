#include "elf/gnu_hash.h"

/* Ends the walk of a damaged table. */
#define MAX_CHAIN 4096

/* In 32-bit words, a table is these counts, a Bloom filter of twice so many words, the buckets, and
 * a hash for each symbol whose lowest bit ends a chain. */
enum {
    BUCKET_COUNT,
    FIRST_SYMBOL,
    BLOOM_COUNT,
    HEADER_WORDS = 4,
};

static uint32_t hash_of(const char *name)
{
    uint32_t hash = 5381;
    for (; *name; name++)
        hash = hash * 33 + (uint8_t)*name;
    return hash;
}

static bool read_word(const struct gnu_hash_search *search, uint64_t index, uint32_t *word)
{
    return search->read(search->context, search->table + index * sizeof *word, word);
}

bool gnu_hash_find(const struct gnu_hash_search *search)
{
    uint32_t bucket_count, first, bloom_count, index, link = 0, hash = hash_of(search->name);
    if (!search->table || !read_word(search, BUCKET_COUNT, &bucket_count) || !bucket_count ||
        !read_word(search, FIRST_SYMBOL, &first) || !read_word(search, BLOOM_COUNT, &bloom_count))
        return false;
    uint64_t buckets = HEADER_WORDS + 2 * (uint64_t)bloom_count, links = buckets + bucket_count;
    if (!read_word(search, buckets + hash % bucket_count, &index) || !index || index < first)
        return false;
    for (int steps = 0; steps < MAX_CHAIN && !(link & 1); steps++, index++) {
        if (!read_word(search, links + index - first, &link))
            return false;
        if ((link | 1) == (hash | 1) && search->accept(search->context, search->name, index))
            return true;
    }
    return false;
}
