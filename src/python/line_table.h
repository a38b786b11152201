/* Decoding the three formats in which CPython maps instructions to lines. Any bytes are safe. */
#pragma once

#include "base/span.h"

#define MESSAGE_LOST_LINE                                                                          \
    "a code object is too large, or could not be read in time, so some of its costs are on line "  \
    "0 of its file"

/* Instructions from `start` to the next run's start are on `line`. */
struct py_line_run {
    uint32_t start;
    int32_t line;
};

/* Returns how many runs there are, at least one, and stores those that fit. An instruction with no
 * line of its own stays in the run before it. */
size_t py_line_runs(int minor, struct span table, int32_t first_line, struct py_line_run *runs,
                    size_t capacity);

/* How far a table has been read. At first all is zero but `line`, the code's first. Unsigned, so
 * that a damaged table wraps rather than overflows. */
struct py_line_cursor {
    uint32_t instruction, line, last_line, odd_byte;
};

/* The same for the whole entries that follow `cursor`, which moves past them. */
size_t py_line_runs_from(int minor, struct span entries, struct py_line_cursor *cursor,
                         struct py_line_run *runs, size_t capacity);

/* The index of the run that holds an instruction. */
size_t py_line_run_at(const struct py_line_run *runs, size_t count, uint32_t instruction);

/* The run that pays for an instruction. From 3.11 a body opens with a RESUME on the `def` line,
 * which would make that line look costly, so it goes to the first statement. */
size_t py_line_run_charged(const struct py_line_run *runs, size_t count, int32_t instruction,
                           int32_t body_start, int32_t first_line);

/* Where the instructions from the last position's `end` to this one's are in the text. */
struct py_position {
    uint32_t end;
    /* 0 if they have none. */
    uint32_t line;
    /* In bytes of UTF-8. Both are 0 before 3.11, and for what does not lie on one line. */
    uint32_t column, end_column;
};

typedef void py_position_visitor(void *context, const struct py_position *position);

void py_visit_positions(int minor, struct span table, int32_t first_line,
                        py_position_visitor *visit, void *context);
