#include "python/page_reader.h"

#include "base/hash.h"

#define SPARSE_PAGE 256

static const uint8_t *copy_of(struct page_reader *cache, uintptr_t page)
{
    uint8_t *hint = &cache->hints[hash_word(page) % READER_HINTS];
    if (*hint < cache->fetched && cache->pages[*hint] == page)
        return cache->copies + *hint * cache->page_size;
    size_t place = cache->fetched % READER_PAGES;
    uint8_t *copy = cache->copies + place * cache->page_size;
    cache->pages[place] = 0;
    if (!cache->fetch(cache, page, copy))
        return NULL;
    cache->pages[place] = page;
    cache->fetched++;
    *hint = (uint8_t)place;
    return copy;
}

static bool read_pages(struct py_reader *reader, uintptr_t address, void *out, size_t size)
{
    struct page_reader *cache = (struct page_reader *)reader;
    for (uint8_t *to = out; size;) {
        size_t offset = address & (cache->page_size - 1);
        uintptr_t page = address - offset;
        const uint8_t *copy = page ? copy_of(cache, page) : NULL;
        if (!copy)
            return false;
        size_t part = size < cache->page_size - offset ? size : cache->page_size - offset;
        memcpy(to, copy + offset, part);
        to += part;
        address += part;
        size -= part;
    }
    return true;
}

static void forget_pages(struct py_reader *reader)
{
    ((struct page_reader *)reader)->fetched = 0;
}

void page_reader_open(struct page_reader *cache, const struct py_runtime *runtime,
                      page_fetcher *fetch)
{
    cache->reader =
        (struct py_reader){.runtime = runtime, .read = read_pages, .refresh = forget_pages};
    cache->fetch = fetch;
    cache->page_size = READER_PAGE;
}

struct py_reader *page_reader_begin(struct page_reader *cache)
{
    forget_pages(&cache->reader);
    cache->page_size = READER_PAGE;
    return &cache->reader;
}

struct py_reader *page_reader_begin_sparse(struct page_reader *cache)
{
    struct py_reader *reader = page_reader_begin(cache);
    cache->page_size = SPARSE_PAGE;
    return reader;
}
