/* Decoding the three formats in which CPython maps instructions to lines. Any bytes are safe. */
#pragma once

#include "base/span.h"

/* Instructions from `start` to the next run's start are on `line`. */
struct py_line_run {
    uint32_t start;
    int32_t line;
};

/* Returns how many runs there are, at least one, and stores those that fit. An instruction with no
 * line of its own stays in the run before it. */
size_t py_line_runs(int minor, struct span table, int32_t first_line, struct py_line_run *runs,
                    size_t capacity);

/* The index of the run that holds an instruction. */
size_t py_line_run_at(const struct py_line_run *runs, size_t count, uint32_t instruction);

/* The run that pays for an instruction. From 3.11 a body opens with a RESUME on the `def` line,
 * which would make that line look costly, so it goes to the first statement. */
size_t py_line_run_charged(const struct py_line_run *runs, size_t count, int32_t instruction,
                           int32_t body_start, int32_t first_line);
