/* A Python file's bytes as printable UTF-8 lines, numbered as the interpreter numbers them. */
#pragma once

#include "base/alloc.h"
#include "base/syntax.h"

/* A longer line is cut here and ends in "...". */
#define SOURCE_LINE_COLUMNS 1000

struct source_line {
    char *text;
    /* The string that an earlier line left open. */
    struct syntax_state state;
};

/* Empty when zeroed. */
struct source_text {
    ARRAY(struct source_line) lines;
};

/* Honours a BOM and a coding line, takes LF, CRLF and CR as line ends, and expands tabs. */
void source_text_load(struct source_text *source, struct span bytes);
void source_text_free(struct source_text *source);

/* Numbers start at 1. A line that the file does not have is empty. */
struct source_line source_text_line(const struct source_text *source, size_t number);
/* The same without its indentation. */
struct source_line source_text_statement(const struct source_text *source, size_t number);
