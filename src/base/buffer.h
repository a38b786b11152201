/* A growable queue of bytes for the front end, empty when zeroed. */
#pragma once

#include "base/span.h"

struct buffer {
    uint8_t *storage;
    size_t start, end, capacity;
};

/* What is queued. Valid until the buffer next changes. */
struct span buffer_span(const struct buffer *buffer);

/* Room for `size` more bytes; buffer_commit queues those that were written. */
uint8_t *buffer_reserve(struct buffer *buffer, size_t size);
void buffer_commit(struct buffer *buffer, size_t size);

void buffer_append(struct buffer *buffer, struct span bytes);
void buffer_consume(struct buffer *buffer, size_t size);
void buffer_free(struct buffer *buffer);
