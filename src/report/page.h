/* Writing text reports line by line: safe for a terminal, within its width, and in its colours. */
#pragma once

#include "base/buffer.h"
#include "report/report.h"

enum page_style {
    PAGE_PLAIN,
    PAGE_BOLD,
    PAGE_DIM,
    PAGE_HOT,
    PAGE_WARNING,
    PAGE_GOOD,
};

/* Start with only `out` and `options` set. */
struct page {
    FILE *out;
    const struct report_options *options;
    struct buffer line;
    /* Rows written so far; and, unless it is 0, how many are written at most. */
    size_t rows, row_limit;
    /* Of a paragraph's later rows; 0 for the usual. */
    int wrap_indent;
};

/* Adds to the current line. The text may hold any bytes. */
void page_add(struct page *page, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Adds a space, then `text` padded to `width` columns: on its left, or on its right if negative. */
void page_cell(struct page *page, const char *text, int width);

/* Adds a path, shortened from its start to leave `spare` columns. */
void page_path(struct page *page, const char *path, int spare);

/* How many columns the current line has left. */
int page_room(const struct page *page);

/* Whether that many more rows are within the limit. */
bool page_has_rows(const struct page *page, size_t count);

/* These write the current line: cut at the width, or going on below. */
void page_end_line(struct page *page, enum page_style style);
void page_end_paragraph(struct page *page, enum page_style style);

/* A blank line, then a title. */
void page_heading(struct page *page, const char *title);

/* False if any write failed. */
bool page_finish(struct page *page);

/* "app.py:31", or a marker's name. Release with free(). */
char *page_where(const struct place *place);
