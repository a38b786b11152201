/* What a program wrote to its terminal, as a bounded list of lines with their colours.
 *
 * Movement within the last line is followed, so progress bars and line editing look right.
 * Every other escape sequence is dropped. */
#pragma once

#include "base/alloc.h"
#include "base/terminal_style.h"

/* Older lines are forgotten, and a longer line goes on in the next. */
#define TERMINAL_LINES_MAX 5000
#define TERMINAL_LINE_CELLS 400

struct terminal_cell {
    /* Always printable. */
    uint32_t code;
    struct terminal_style style;
};

struct terminal_line {
    ARRAY(struct terminal_cell) cells;
    /* The next line is the rest of this one. */
    bool continued;
};

/* Empty when zeroed. */
struct terminal_text {
    /* Lines are numbered from the start of the output: those kept are `first` to `end` - 1. */
    uint64_t first, end;
    /* The cell of the last line that is written next. */
    size_t cursor;
    /* Counts the bytes fed, so it changes whenever the text may have. */
    uint64_t bytes;

    struct terminal_line *ring;
    struct terminal_style style;
    /* An escape sequence or a character that is not complete yet. */
    uint8_t mode, pending_size;
    char pending[64];
};

/* The bytes may be cut anywhere. */
void terminal_text_feed(struct terminal_text *text, struct span bytes);
void terminal_text_free(struct terminal_text *text);

const struct terminal_line *terminal_text_line(const struct terminal_text *text, uint64_t number);

/* Appends a line as UTF-8, with no line end; with `colour`, in SGR sequences that it closes. */
void terminal_line_print(const struct terminal_line *line, bool colour, struct buffer *out);
/* Appends the last `count` lines in the same way, each with its line end. */
void terminal_text_print(const struct terminal_text *text, size_t count, bool colour,
                         struct buffer *out);
