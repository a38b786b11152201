#include "sampler/thread/heap.h"

#include <assert.h>
#include <stdbool.h>
#include <string.h>

/* Gaps are closed early too, so that few pages are ever touched. */
#define TOLERATED_GAPS ((size_t)128 << 10)

struct header {
    /* With the header. */
    uint32_t size;
    int32_t handle;
};

static struct header header_at(const struct heap *heap, size_t offset)
{
    struct header header;
    memcpy(&header, heap->bytes + offset, sizeof header);
    return header;
}

static bool is_in_use(const struct heap *heap, size_t offset)
{
    return heap->offsets[header_at(heap, offset).handle] == offset + sizeof(struct header);
}

static void compact(struct heap *heap)
{
    size_t to = 0;
    for (size_t from = 0; from < heap->end;) {
        struct header header = header_at(heap, from);
        if (is_in_use(heap, from)) {
            memmove(heap->bytes + to, heap->bytes + from, header.size);
            heap->offsets[header.handle] = (uint32_t)(to + sizeof header);
            to += header.size;
        }
        from += header.size;
    }
    assert(to == heap->live);
    heap->end = to;
}

void *heap_take(struct heap *heap, int32_t handle, size_t size)
{
    assert(handle >= 0 && handle < HEAP_HANDLES && !heap->offsets[handle]);
    size = (sizeof(struct header) + size + 7) & ~(size_t)7;
    if (size > HEAP_SIZE - heap->live)
        return NULL;
    if (size > HEAP_SIZE - heap->end || heap->end > 2 * heap->live + TOLERATED_GAPS)
        compact(heap);
    struct header header = {(uint32_t)size, handle};
    memcpy(heap->bytes + heap->end, &header, sizeof header);
    heap->offsets[handle] = (uint32_t)(heap->end + sizeof header);
    heap->end += size;
    heap->live += size;
    heap->count++;
    return heap_at(heap, handle);
}

size_t heap_size_of(const struct heap *heap, int32_t handle)
{
    return header_at(heap, heap->offsets[handle] - sizeof(struct header)).size;
}

void heap_return(struct heap *heap, int32_t handle)
{
    assert(heap->offsets[handle] && heap->count);
    heap->live -= heap_size_of(heap, handle);
    heap->count--;
    heap->offsets[handle] = 0;
}

int32_t heap_next(const struct heap *heap, int32_t handle)
{
    size_t offset = handle == NO_HANDLE ? 0
                                        : heap->offsets[handle] - sizeof(struct header) +
                                              heap_size_of(heap, handle);
    for (; offset < heap->end; offset += header_at(heap, offset).size)
        if (is_in_use(heap, offset))
            return header_at(heap, offset).handle;
    return NO_HANDLE;
}
