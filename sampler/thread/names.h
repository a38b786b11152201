/* The strings and frames of the stream, each kept once. Empty when zeroed.
 *
 * Context: the sampler thread. A full table answers 0, but a collection comes well before that. */
#pragma once

#include "wire/record.h"

#define MAX_STRINGS 32768
#define STRING_BYTES ((size_t)2 << 20)
#define FRAME_BITS 16
#define MAX_FRAMES (1 << FRAME_BITS)

struct frame {
    uint8_t kind;
    /* A guess at what the collector will decide, for when only one frame of a stack can stay. */
    bool likely_yours;
    /* String ids. `evidence` may be 0. */
    uint16_t file, function, evidence;
    int32_t line, first_line;
};

struct names {
    /* Changes whenever ids do. */
    uint32_t generation;

    /* String n runs from ends[n - 1] to ends[n]. */
    uint32_t string_count, string_ends[MAX_STRINGS];
    uint16_t string_index[2 * MAX_STRINGS];
    uint8_t string_bytes[STRING_BYTES];

    uint32_t frame_count;
    uint16_t frame_index[2 * MAX_FRAMES];
    struct frame frames[MAX_FRAMES];

    /* In a collection: not 0 for what stays, and after the sweep its new id. */
    uint16_t kept_strings[MAX_STRINGS], kept_frames[MAX_FRAMES];
};

uint16_t names_string(struct names *names, struct span text);
struct span names_text(const struct names *names, uint32_t string);
uint16_t names_frame(struct names *names, struct frame frame);
uint16_t names_marker(struct names *names, const char *marker);

/* A collection: unmark all, keep the frames in use, sweep, then take their ids from `kept_frames`.
 */
void names_unmark(struct names *names);
void names_keep(struct names *names, uint32_t frame);
void names_sweep(struct names *names);
