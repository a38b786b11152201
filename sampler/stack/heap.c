#include "sampler/stack/heap.h"

#define SMALLEST ((size_t)32)

static unsigned class_of(size_t size)
{
    unsigned size_class = 0;
    while (SMALLEST << size_class < size)
        size_class++;
    return size_class;
}

void *heap_take(struct heap *heap, size_t size)
{
    if (size > HEAP_SIZE)
        return NULL;
    unsigned size_class = class_of(size);
    void *block = heap->free_lists[size_class];
    if (block) {
        heap->free_lists[size_class] = *(void **)block;
    } else if (SMALLEST << size_class <= HEAP_SIZE - heap->used) {
        block = heap->bytes + heap->used;
        heap->used += SMALLEST << size_class;
    }
    return block;
}

void heap_return(struct heap *heap, void *block, size_t size)
{
    void **list = &heap->free_lists[class_of(size)];
    *(void **)block = *list;
    *list = block;
}
