/* Gathers from a code object the evidence that a file's text can be held to. Any bytes are safe.
 *
 * What a tool such as pytest adds to the code is left out where it can be told apart: it carries
 * the position of the statement that it was added to. */
#pragma once

#include "python/call_sites.h"
#include "python/frame.h"
#include "wire/evidence.h"

#define PY_SAMPLED_NAMES 32

/* The first of a code object's co_names. A size of 0 is for one that need not be in the text. */
struct py_names {
    uint16_t hashes[PY_SAMPLED_NAMES];
    uint8_t sizes[PY_SAMPLED_NAMES];
};

void py_names_read(struct py_reader *reader, const struct py_code *code, struct py_names *names);

/* The tables may be cut short. `file` is the name as the code has it. */
struct py_code_tables {
    const struct py_layout *layout;
    struct span file, instructions, lines;
    int32_t first_line;
    const struct py_names *names;
    /* See struct evidence. */
    struct span other_path;
};

struct span py_source_marks(const struct py_code_tables *code, uint8_t out[EVIDENCE_MAX_SIZE]);
