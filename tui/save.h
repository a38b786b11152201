/* Writes what the screen shows to a file: its window, its process or thread, and its scope. */
#pragma once

#include "tui/catalog.h"

struct screen;

/* What would be saved, as "last 10 s of pid 71". */
struct label save_subject(const struct screen *screen);

/* The extension picks the format. The footer then says what was saved, or why nothing was. */
void save_screen(struct screen *screen, const char *path);
