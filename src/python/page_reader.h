/* A reader for memory that costs a system call to reach: it copies whole pages and keeps them. */
#pragma once

#include "python/reader.h"

#define READER_PAGE 4096
#define READER_PAGES 32

struct page_reader;
/* Copies `cache->page_size` bytes. */
typedef bool page_fetcher(struct page_reader *cache, uintptr_t page, uint8_t *copy);

struct page_reader {
    struct py_reader reader;
    page_fetcher *fetch;
    size_t page_size;
    uintptr_t pages[READER_PAGES];
    uint8_t copies[READER_PAGES][READER_PAGE];
};

void page_reader_open(struct page_reader *cache, const struct py_runtime *runtime,
                      page_fetcher *fetch);

/* Forgets the pages read so far. */
struct py_reader *page_reader_begin(struct page_reader *cache);

/* The same, for a look at a few objects that lie apart: it copies only a little around each. */
struct py_reader *page_reader_begin_sparse(struct page_reader *cache);
