/* The screen of a comparison. Its views are in views.h. */
#pragma once

#include "tui/screen.h"

/* The two commands and their totals. Takes its rows from `area`. */
void diff_draw_header(struct screen *screen, struct area *area);

/* These serve any page of changes, in the screen's measure. Its items' data are struct diff_row. */
void diff_draw_heading(struct screen *screen, struct area *area, const char *where,
                       const char *what);
void diff_draw_change(struct pen *pen, enum diff_measure measure, const struct diff_change *change);
void diff_sort_items(struct list *list, enum diff_measure measure);

/* False if it is not a request to sort. */
bool diff_choose_measure(struct screen *screen, enum request request,
                         const struct diff_change *totals, enum diff_measure of_memory);
