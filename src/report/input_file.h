/* A file or a pipe that is read once from its start, and unpacked if it is gzipped. */
#pragma once

#include <zlib.h>

#include "base/buffer.h"
#include "base/error.h"

#define INPUT_CHUNK_SIZE (128U << 10)

struct input_file {
    gzFile file;
    /* What has been read and not yet consumed. */
    struct buffer bytes;
    /* The size on disk; 0 for a pipe. */
    int64_t stored_size;
    /* Nothing more is to come; and that is because the gzip data breaks off. */
    bool ended, cut;
};

/* Messages read well after "NAME: ". Call input_file_close whatever the result. */
bool input_file_open(struct input_file *input, const char *path, struct error *error);
void input_file_close(struct input_file *input);

/* Adds a chunk to `bytes`, or all that is left. */
bool input_file_read(struct input_file *input, struct error *error);
