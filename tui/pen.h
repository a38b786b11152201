/* Draws along one row of the screen. Any bytes may be given: they are cleaned and clipped. */
#pragma once

#include "base/source_text.h"
#include "tui/theme.h"

struct area {
    int y, x, height, width;
};

struct pen {
    const struct theme *theme;
    int y, x, right;
    bool selected;
    /* Draws every style as STYLE_HOT. */
    bool hot;
    /* Text to highlight wherever it is drawn, or NULL. */
    const char *match;
};

/* Take rows off an edge of `area`, as many as it has. */
struct area area_take_top(struct area *area, int rows);
struct area area_take_bottom(struct area *area, int rows);
bool area_contains(struct area area, int y, int x);

/* A pen on a row that `area` does not have draws nothing. */
struct pen pen_at(const struct theme *theme, struct area area, int row);
int pen_room(const struct pen *pen);
/* A pen for the next `width` columns, or for the last, which `pen` gives up. */
struct pen pen_take(struct pen *pen, int width);
struct pen pen_take_end(struct pen *pen, int width);

/* One character in whatever style was last used. False when it does not fit. */
bool pen_character(struct pen *pen, uint32_t code);
void pen_span(struct pen *pen, enum style style, struct span text);
void pen_text(struct pen *pen, enum style style, const char *text);
void pen_format(struct pen *pen, enum style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void pen_repeat(struct pen *pen, enum style style, const char *text, int count);
/* Blanks the rest of the row and leaves the pen where it is. */
void pen_clear(const struct pen *pen, enum style style);

/* These mark a cut with an ellipsis: at the end, or at the start. */
void pen_fit(struct pen *pen, enum style style, const char *text);
void pen_fit_tail(struct pen *pen, enum style style, const char *text);
void pen_right(struct pen *pen, enum style style, const char *text, int width);
/* A label and its value, both or neither. */
bool pen_field(struct pen *pen, const char *label, enum style style, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* A line of Python in its colours, without its first `skipped` columns. */
void pen_source(struct pen *pen, struct source_line line, int skipped);
