/* Appending a record to a stream. */
#pragma once

#include "base/buffer.h"
#include "wire/codec.h"

static inline void put_record(struct buffer *out, const struct record *record)
{
    size_t size = wire_size(record);
    wire_write(buffer_reserve(out, size), record);
    buffer_commit(out, size);
}

#define PUT(out, kind, member, ...)                                                                \
    put_record(out, &(struct record){.type = (kind), .member = {__VA_ARGS__}})
