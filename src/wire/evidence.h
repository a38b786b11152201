/* What a code object says of the text that it was compiled from; docs/stream.md has the encoding.
 */
#pragma once

#include "wire/varint.h"

/* The file name that cloudpickle gives to the code that it sends. */
#define EVIDENCE_SHIPPED_FILE "<dynamic-code>"

#define EVIDENCE_MAX_MARKS 32
#define EVIDENCE_MAX_NAME_SIZE 255
#define EVIDENCE_MARK_NAMES 2
#define EVIDENCE_MAX_SIZE 1024

/* One line that the code has instructions on. */
struct evidence_mark {
    uint32_t line;
    /* Where the last expression or statement ends that lies wholly on it; 0 if unknown. */
    uint16_t end_column;
    /* Hashes of identifiers on it, or 0. Without a column, a tool may have added them. */
    uint16_t names[EVIDENCE_MARK_NAMES];
};

struct evidence {
    /* The code's own name for its file, if that is relative. */
    struct span relative_name;
    /* A second file that this name could mean, if there is one. */
    struct span other_path;
    uint32_t last_line;
    size_t mark_count;
    struct evidence_mark marks[EVIDENCE_MAX_MARKS];
};

static inline bool evidence_is_word_byte(uint8_t byte)
{
    return byte == '_' || (uint8_t)(byte - '0') < 10 || (uint8_t)((byte | 32) - 'a') < 26;
}

/* Part of the stream. Never 0. */
uint16_t evidence_hash(struct span identifier);

struct span evidence_write(const struct evidence *evidence, uint8_t out[EVIDENCE_MAX_SIZE]);

/* False if there is none, or it is damaged. */
bool evidence_read(struct span bytes, struct evidence *evidence);
