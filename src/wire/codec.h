/* Records to bytes and back. Never allocates, so the agent shares it. */
#pragma once

#include "wire/record.h"

#define WIRE_PREAMBLE_SIZE 8
#define WIRE_RECORD_MAX_SIZE (8u << 20)

enum wire_result {
    WIRE_OK,
    /* Call again with more bytes. */
    WIRE_INCOMPLETE,
    WIRE_FOREIGN,
    WIRE_NEWER_VERSION,
    WIRE_TOO_LARGE,
    WIRE_DAMAGED,
};

/* What every stream starts with. */
struct span wire_preamble(void);

/* Advances `input` on WIRE_OK. */
enum wire_result wire_read_preamble(struct span *input);

size_t wire_size(const struct record *record);

/* Needs wire_size bytes. Returns the end of what it wrote. */
uint8_t *wire_write(uint8_t *out, const struct record *record);

/* Advances `input` on WIRE_OK; the record's spans point into it. A record of an unknown type comes
 * back with that type and no fields. Fields that an older sender lacks are zero. */
enum wire_result wire_read(struct span *input, struct record *record);
