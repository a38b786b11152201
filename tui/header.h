/* The top of a run's screen: the command, CPU, memory and alerts. */
#pragma once

#include "tui/screen.h"

/* Takes its rows from `area`: fewer on a low screen. */
void header_draw(struct screen *screen, struct area *area);
