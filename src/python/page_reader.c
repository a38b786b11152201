#include "python/page_reader.h"

#include "base/hash.h"

static bool read_pages(struct py_reader *reader, uintptr_t address, void *out, size_t size)
{
    struct page_reader *cache = (struct page_reader *)reader;
    for (uint8_t *to = out; size;) {
        size_t offset = address % READER_PAGE;
        uintptr_t page = address - offset;
        size_t way = hash_word(page) % READER_PAGES;
        if (!page)
            return false;
        if (cache->pages[way] != page) {
            cache->pages[way] = cache->fetch(cache, page, cache->copies[way]) ? page : 0;
            if (!cache->pages[way])
                return false;
        }
        size_t part = size < READER_PAGE - offset ? size : READER_PAGE - offset;
        memcpy(to, cache->copies[way] + offset, part);
        to += part;
        address += part;
        size -= part;
    }
    return true;
}

void page_reader_open(struct page_reader *cache, const struct py_runtime *runtime,
                      page_fetcher *fetch)
{
    cache->reader = (struct py_reader){runtime, read_pages};
    cache->fetch = fetch;
}

struct py_reader *page_reader_begin(struct page_reader *cache)
{
    memset(cache->pages, 0, sizeof cache->pages);
    return &cache->reader;
}
