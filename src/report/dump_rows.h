/* A dump as rows of text, for --dump and for the screen. */
#pragma once

#include <jansson.h>

#include "base/alloc.h"
#include "report/report.h"

enum dump_row_kind {
    DUMP_ROW_PLAIN,
    DUMP_ROW_PROCESS,
    DUMP_ROW_ALARM,
    /* A thread or a task, or several. */
    DUMP_ROW_OWNER,
    DUMP_ROW_OWN_FRAME,
    DUMP_ROW_LIBRARY_FRAME,
    DUMP_ROW_VALUE,
};

struct dump_row {
    enum dump_row_kind kind;
    int indent;
    /* Not yet safe to show. */
    char *text;
    /* The dump's object for the line that it is about, or NULL. */
    const json_t *place;
};

/* Frames are cut at the edge; all else goes on below. */
static inline bool dump_row_wraps(const struct dump_row *row)
{
    return row->kind != DUMP_ROW_OWN_FRAME && row->kind != DUMP_ROW_LIBRARY_FRAME;
}

/* Empty when zeroed. */
struct dump_rows {
    ARRAY(struct dump_row) all;
};

/* `processes` may have come from another pytop, so any JSON is safe. It must outlast the rows. */
void dump_rows_make(struct dump_rows *rows, const json_t *processes);
void dump_rows_free(struct dump_rows *rows);

/* `time_ns` is since 1970. */
bool dump_write_text(FILE *out, json_t *processes, int64_t time_ns,
                     const struct report_options *options);
bool dump_write_json(FILE *out, json_t *processes, int64_t time_ns);
