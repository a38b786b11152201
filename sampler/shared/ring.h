/* A queue of records of any size, from any number of writers to one reader. Empty when zeroed.
 *
 * Context: writers anywhere, even in a signal handler that interrupts another write. They never
 * wait; a full ring refuses the record. Records are read in the order of their reservation. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#define RING_SIZE ((size_t)2 << 20)

struct ring {
    _Alignas(64) _Atomic uint64_t reserved;
    _Alignas(64) _Atomic uint64_t consumed;
    _Alignas(64) uint8_t bytes[RING_SIZE];
};

/* Zeroed, aligned room, or NULL. The reader waits at it until it is committed. */
void *ring_reserve(struct ring *ring, size_t size);
void ring_commit(void *record);

size_t ring_used(const struct ring *ring);

/* The oldest record, or NULL if there is none or it is not committed yet. */
void *ring_peek(struct ring *ring);
void ring_consume(struct ring *ring);

/* For the reader. Takes an empty ring back to its start, so that a few warm pages do all the work.
 */
void ring_rewind(struct ring *ring);
