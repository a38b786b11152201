/* The columns of the page in front: which of them fit, their heading, and a row's cells. */
#pragma once

#include "profile/query/columns.h"
#include "tui/list.h"

/* What the rows in view have called for. */
struct demand {
    /* The columns with a figure: bits, by enum column_id. */
    unsigned filled;
    /* Those without which a costly row would look cheap. */
    unsigned pressing;
    /* See `has_news` in struct column. */
    unsigned news;
    int where, function;
};

struct sheet {
    /* Room is given at once and taken back only after a while, so that nothing jitters: `lasting`
     * is all that was called for since `renewed_ns`, and in the period before. */
    struct demand recent, lasting;
    int64_t renewed_ns;
    /* Bits, by enum column_id. */
    unsigned shown;
    /* The function has a column only on a wide screen. */
    int where_width, function_width;
    /* The top of every row's CPU sparkline, so that they can be compared. */
    float cpu_high;
    /* As last drawn. */
    struct area heading;
};

/* Lays out the rows that are in view in `area`, below one row of heading, and leaves room for
 * `text_width` columns after the figures. Returns a pen on the heading, after their titles. */
struct pen sheet_begin(struct screen *screen, struct area *area, int text_width);
/* All of a page whose rows are places: figures, where, and the text called `title`. Returns a
 * pen on the rest of the heading. */
struct pen sheet_draw_places(struct screen *screen, struct area area, const char *title);
/* Sizes WHERE alone, for the rows in view in `area`. */
void sheet_measure_places(struct screen *screen, struct area area);
void sheet_draw_title(struct pen *heading, const char *title, int width);

enum style sheet_style(enum column_hue hue);
/* Starts a row, and makes the pen hot if the row is. */
void sheet_draw_cells(struct screen *screen, const struct item *item, struct pen *pen);
/* Marks a leak at the end of the row. */
void sheet_draw_leak(const struct row *row, struct pen *pen);

/* The screen's order, as far as this page can have it. */
enum column_id sheet_order(const struct screen *screen);
enum column_id sheet_next_order(const struct screen *screen, int direction);
/* The order that a click on the heading asks for. */
bool sheet_order_at(const struct screen *screen, int y, int x, enum column_id *id);
