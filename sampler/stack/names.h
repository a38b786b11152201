/* The strings and frames of the stream, each kept once. Empty when zeroed.
 *
 * Context: the sampler thread. A full table answers 0. */
#pragma once

#include "wire/record.h"

#define MAX_STRINGS 32768
#define STRING_BYTES ((size_t)2 << 20)
#define MAX_FRAMES 131072

struct frame {
    uint32_t kind, file, function;
    int32_t line, first_line;
};

struct names {
    /* String n runs from ends[n - 1] to ends[n]. */
    uint32_t string_count, string_ends[MAX_STRINGS];
    uint16_t string_index[2 * MAX_STRINGS];
    uint8_t string_bytes[STRING_BYTES];

    uint32_t frame_count, frame_index[2 * MAX_FRAMES];
    struct frame frames[MAX_FRAMES];
};

uint32_t names_string(struct names *names, struct span text);
struct span names_text(const struct names *names, uint32_t string);
uint32_t names_frame(struct names *names, struct frame frame);
uint32_t names_marker(struct names *names, const char *marker);
