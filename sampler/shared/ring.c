#include "sampler/shared/ring.h"

#include <assert.h>
#include <stdbool.h>
#include <string.h>

/* In the middle of a rewind, writers have only this much room. */
#define REWIND_FROM ((size_t)128 << 10)

enum slot_state {
    SLOT_RESERVED,
    SLOT_COMMITTED,
    /* Skips the end of the ring, so that no record wraps. */
    SLOT_PADDING,
};

struct header {
    _Atomic uint32_t state;
    uint32_t size;
};

static struct header *header_at(struct ring *ring, uint64_t position)
{
    return (struct header *)(ring->bytes + position % RING_SIZE);
}

void *ring_reserve(struct ring *ring, size_t size)
{
    if (size > RING_SIZE / 2)
        return NULL;
    size = (sizeof(struct header) + size + 7) & ~(size_t)7;
    uint64_t start, padding;
    for (;;) {
        /* In this order, so that `consumed` is never ahead of `start`. */
        uint64_t consumed = atomic_load_explicit(&ring->consumed, memory_order_acquire);
        start = atomic_load_explicit(&ring->reserved, memory_order_relaxed);
        size_t before_end = RING_SIZE - start % RING_SIZE;
        padding = size > before_end ? before_end : 0;
        bool fits = start + padding + size - consumed <= RING_SIZE;
        if (fits && atomic_compare_exchange_weak(&ring->reserved, &start, start + padding + size))
            break;
        /* A rewind since `consumed` was read makes an empty ring look full. */
        if (!fits && ring->consumed == consumed)
            return NULL;
    }

    if (padding) {
        header_at(ring, start)->size = (uint32_t)padding;
        atomic_store_explicit(&header_at(ring, start)->state, SLOT_PADDING, memory_order_release);
    }
    struct header *header = header_at(ring, start + padding);
    /* The reader has wiped this room, and no record wraps. */
    assert(header->state == SLOT_RESERVED && !header->size);
    assert((start + padding) % RING_SIZE + size <= RING_SIZE);
    header->size = (uint32_t)size;
    return header + 1;
}

void ring_commit(void *record)
{
    struct header *header = (struct header *)record - 1;
    assert(header->state == SLOT_RESERVED && header->size);
    atomic_store_explicit(&header->state, SLOT_COMMITTED, memory_order_release);
}

size_t ring_used(const struct ring *ring)
{
    uint64_t consumed = ring->consumed;
    return ring->reserved - consumed;
}

void *ring_peek(struct ring *ring)
{
    for (;;) {
        struct header *header = header_at(ring, ring->consumed);
        uint32_t state = atomic_load_explicit(&header->state, memory_order_acquire);
        if (state != SLOT_PADDING)
            return state == SLOT_COMMITTED ? header + 1 : NULL;
        ring_consume(ring);
    }
}

void ring_consume(struct ring *ring)
{
    uint64_t position = ring->consumed;
    struct header *header = header_at(ring, position);
    size_t size = header->size;
    assert(header->state != SLOT_RESERVED);
    assert(size >= sizeof *header && position + size <= ring->reserved);
    /* Any word may be a later record's header, which must read as reserved. */
    memset(header, 0, size);
    atomic_store_explicit(&ring->consumed, position + size, memory_order_release);
}

void ring_rewind(struct ring *ring)
{
    uint64_t position = ring->consumed, next_lap = position - position % RING_SIZE + RING_SIZE;
    if (position % RING_SIZE >= REWIND_FROM &&
        atomic_compare_exchange_strong(&ring->reserved, &position, next_lap))
        atomic_store_explicit(&ring->consumed, next_lap, memory_order_release);
}
