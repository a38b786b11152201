/* The screen of a comparison. Its views are in views.h. */
#pragma once

#include "tui/screen.h"

/* The two commands and their totals. Takes its rows from `area`. */
void diff_draw_header(struct screen *screen, struct area *area);
