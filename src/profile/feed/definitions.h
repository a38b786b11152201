/* The names, frames and stacks that an encoder's reader has. The stream's ids are the profile's. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "profile/model/profile.h"

/* Start with only `profile` set. */
struct definitions {
    const struct profile *profile;
    /* The reader has all ids up to these, and those in the sets. */
    uint32_t last_name, last_frame, last_stack;
    struct map names, frames, stacks, files;
    /* Files that definitions_need_frame has brought in, until they are taken. */
    ARRAY(uint32_t) new_files;
    ARRAY(uint32_t) lacking;
};

void definitions_free(struct definitions *definitions);

/* Writes the next in order of id. False when the reader has them all. */
bool definitions_write_next(struct definitions *definitions, struct buffer *out);

/* These write what the reader lacks of one, and return its id. */
uint32_t definitions_need_name(struct definitions *definitions, struct buffer *out, uint32_t name);
uint32_t definitions_need_frame(struct definitions *definitions, struct buffer *out,
                                uint32_t frame);
uint32_t definitions_need_stack(struct definitions *definitions, struct buffer *out,
                                uint32_t stack);

bool definitions_is_new_file(const struct definitions *definitions, uint32_t file);

/* Those of your code come first. There must be one. */
uint32_t definitions_take_new_file(struct definitions *definitions);
