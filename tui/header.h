/* The top of a run's screen: the command, CPU, memory and alerts. */
#pragma once

#include "tui/screen.h"

#define HEADER_TITLE_FROM_ROWS 7

/* Takes its rows from `area`: fewer on a low screen. */
void header_draw(struct screen *screen, struct area *area);
