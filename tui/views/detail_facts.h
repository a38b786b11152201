/* The top of a drill-down: the line itself, its figures in words, and its history. */
#pragma once

#include "profile/detail.h"
#include "profile/leaks.h"
#include "tui/screen.h"

/* Takes its rows from `area`. */
void detail_facts_draw(struct screen *screen, const struct detail *detail, const struct leak *leak,
                       struct area *area);
/* A leak's rate and what that rests on, in one row. */
void detail_facts_draw_leak(struct pen *pen, const struct leak *leak);
