/* The single rows around a page. */
#pragma once

#include "tui/screen.h"

void bars_draw_tabs(struct screen *screen, struct area area);
void bars_draw_breadcrumb(const struct screen *screen, struct area area);
/* The whole run's CPU use, with the window picked out. */
void bars_draw_timeline(const struct screen *screen, struct area area);
/* A message or the page's keys, and whatever restricts the view. */
void bars_draw_footer(const struct screen *screen, struct area area);
/* "key action" pairs, each ended by a tab: as many as fit. */
void bars_draw_hints(struct pen *pen, const char *hints);
