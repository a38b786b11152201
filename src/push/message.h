/* Building and packing trees of protobuf-c's messages. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "push/pool.h"

/* The blocks of one tree. Empty when zeroed. */
struct arena {
    ARRAY(void *) blocks;
};

/* Takes a block over, and returns it. */
void *arena_keep(struct arena *arena, void *block);
void arena_free(struct arena *arena);

/* An empty message; and an array of pointers to such, as a repeated field is. */
void *message_new(struct arena *arena, const ProtobufCMessageDescriptor *type);
void *message_new_list(struct arena *arena, const ProtobufCMessageDescriptor *type, size_t count);

/* A pool of terminated strings as a repeated field. */
char **message_strings(struct arena *arena, const struct pool *strings);

/* These append to `out`, and return the size that the message has unpacked. */
size_t message_pack(const ProtobufCMessage *message, struct buffer *out);
size_t message_gzip(const ProtobufCMessage *message, struct buffer *out);
