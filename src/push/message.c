#include "push/message.h"

#include <stdlib.h>
#include <zlib.h>

/* zlib's way to ask for a gzip header. */
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define GZIP_LEVEL 4
#define GZIP_MEMORY_LEVEL 8

void *arena_keep(struct arena *arena, void *block)
{
    ARRAY_PUSH(arena->blocks, block);
    return block;
}

void arena_free(struct arena *arena)
{
    for (size_t i = 0; i < arena->blocks.count; i++)
        free(arena->blocks.items[i]);
    free(arena->blocks.items);
}

void *message_new_list(struct arena *arena, const ProtobufCMessageDescriptor *type, size_t count)
{
    void **list = arena_keep(arena, alloc_zeroed(count, sizeof *list + type->sizeof_message));
    for (size_t i = 0; i < count; i++) {
        list[i] = (char *)(list + count) + i * type->sizeof_message;
        protobuf_c_message_init(type, list[i]);
    }
    return list;
}

void *message_new(struct arena *arena, const ProtobufCMessageDescriptor *type)
{
    return *(void **)message_new_list(arena, type, 1);
}

char **message_strings(struct arena *arena, const struct pool *strings)
{
    char **list = arena_keep(arena, alloc_zeroed(pool_count(strings), sizeof *list));
    for (uint32_t id = 0; id < pool_count(strings); id++)
        list[id] = (char *)pool_at(strings, id).data;
    return list;
}

size_t message_pack(const ProtobufCMessage *message, struct buffer *out)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    buffer_commit(out, protobuf_c_message_pack(message, buffer_reserve(out, size)));
    return size;
}

size_t message_gzip(const ProtobufCMessage *message, struct buffer *out)
{
    struct buffer plain = {0};
    size_t size = message_pack(message, &plain);
    z_stream stream = {.next_in = (uint8_t *)buffer_span(&plain).data, .avail_in = (uInt)size};
    /* It fails only for want of memory, which ends pytop's programs everywhere. */
    if (deflateInit2(&stream, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        abort();
    stream.avail_out = (uInt)deflateBound(&stream, size);
    stream.next_out = buffer_reserve(out, stream.avail_out);
    deflate(&stream, Z_FINISH);
    buffer_commit(out, stream.total_out);
    deflateEnd(&stream);
    buffer_free(&plain);
    return size;
}
