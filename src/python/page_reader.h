/* A reader for memory that costs a system call to reach: it copies whole pages and keeps them. */
#pragma once

#include "python/reader.h"

#define READER_PAGE 4096
/* Enough for the many parts of a heap that a count of tasks goes through side by side. */
#define READER_PAGES 128
#define READER_HINTS 2048

struct page_reader;
/* Copies `cache->page_size` bytes. */
typedef bool page_fetcher(struct page_reader *cache, uintptr_t page, uint8_t *copy);

struct page_reader {
    struct py_reader reader;
    page_fetcher *fetch;
    size_t page_size;
    /* Places are filled in turn from the first, so that a short look touches only a few. */
    size_t fetched;
    uintptr_t pages[READER_PAGES];
    /* By a page's hash, the place where it was last put. */
    uint8_t hints[READER_HINTS];
    uint8_t copies[READER_PAGES * READER_PAGE];
};

void page_reader_open(struct page_reader *cache, const struct py_runtime *runtime,
                      page_fetcher *fetch);

/* Forgets the pages read so far. */
struct py_reader *page_reader_begin(struct page_reader *cache);

/* The same, for a look at a few objects that lie apart: it copies only a little around each. */
struct py_reader *page_reader_begin_sparse(struct page_reader *cache);
