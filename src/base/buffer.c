#include "base/buffer.h"

#include <stdlib.h>

#include "base/alloc.h"

struct span buffer_span(const struct buffer *buffer)
{
    if (!buffer->storage)
        return span_of("");
    return (struct span){buffer->storage + buffer->start, buffer->end - buffer->start};
}

uint8_t *buffer_reserve(struct buffer *buffer, size_t size)
{
    size_t queued = buffer->end - buffer->start;
    /* Moving only when it frees more than it copies keeps a long queue linear. */
    if (buffer->start > queued && buffer->end + size > buffer->capacity) {
        memcpy(buffer->storage, buffer->storage + buffer->start, queued);
        buffer->start = 0;
        buffer->end = queued;
    }
    buffer->storage = alloc_grow(buffer->storage, &buffer->capacity, buffer->end + size + 1, 1);
    return buffer->storage + buffer->end;
}

void buffer_commit(struct buffer *buffer, size_t size)
{
    buffer->end += size;
}

void buffer_append(struct buffer *buffer, struct span bytes)
{
    if (bytes.size == 0)
        return;
    memcpy(buffer_reserve(buffer, bytes.size), bytes.data, bytes.size);
    buffer_commit(buffer, bytes.size);
}

void buffer_consume(struct buffer *buffer, size_t size)
{
    buffer->start += size;
    if (buffer->start >= buffer->end)
        buffer->start = buffer->end = 0;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->storage);
    *buffer = (struct buffer){0};
}
