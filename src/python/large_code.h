/* Lines and calls of a code object that is too large to copy.
 *
 * Its tables are read where they lie, a piece at a time. All that is kept is the state in which
 * each piece begins, about a byte for each 200 of the tables. Any bytes are safe. */
#pragma once

#include "python/call_sites.h"
#include "python/frame.h"
#include "python/line_table.h"

/* Bytes of a table, and instructions, that are read at once. */
#define LARGE_PIECE 8192
#define LARGE_WINDOW 8192

struct py_large_code;

struct py_large_scratch {
    uint8_t bytes[2 * LARGE_WINDOW];
    int16_t depths[LARGE_WINDOW];
    union {
        struct py_line_run runs[LARGE_PIECE + 2];
        struct py_call_site sites[LARGE_WINDOW];
    };
};

/* `large` needs this much room, and may be moved. */
size_t py_large_code_size(const struct py_code *code);
void py_large_code_open(struct py_large_code *large, const struct py_code *code);

/* The first piece of the line table, and no more instructions than that describes. */
void py_large_code_start(const struct py_code *code, struct py_reader *reader,
                         struct py_large_scratch *scratch, struct span *lines,
                         struct span *instructions);

/* The line that pays for an instruction; 0 if the table cannot be read. */
int32_t py_large_code_line(struct py_large_code *large, struct py_reader *reader,
                           struct py_large_scratch *scratch, int32_t instruction);

/* The call that an instruction is part of, in `scratch`; or NULL. */
struct py_call_site *py_large_code_call_site(struct py_large_code *large, struct py_reader *reader,
                                             struct py_large_scratch *scratch,
                                             uint32_t instruction);
