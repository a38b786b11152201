#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_FROM ((size_t)8 << 20)

static void *checked(void *block)
{
    if (!block) {
        fputs("pytop: out of memory\n", stderr);
        exit(125);
    }
    return block;
}

void *alloc_zeroed(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *alloc_resize(void *block, size_t count, size_t size)
{
    return checked(reallocarray(block, count ? count : 1, size));
}

void alloc_prefer_huge_pages(void *block, size_t size)
{
    size_t lead = (uintptr_t)block % (size_t)getpagesize();
    if (size >= HUGE_FROM)
        madvise((char *)block - lead, lead + size, MADV_HUGEPAGE);
}

char *alloc_text(struct span bytes)
{
    char *text = alloc_zeroed(bytes.size + 1, 1);
    if (bytes.size)
        memcpy(text, bytes.data, bytes.size);
    return text;
}

char *alloc_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}

void *alloc_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    if (needed <= *capacity)
        return items;
    size_t grown = *capacity + *capacity / 2 + 8;
    if (grown < needed)
        grown = needed;
    char *block = alloc_resize(items, grown, item_size);
    memset(block + *capacity * item_size, 0, (grown - *capacity) * item_size);
    *capacity = grown;
    return block;
}
