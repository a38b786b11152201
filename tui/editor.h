/* Opens the user's editor. */
#pragma once

#include "tui/screen.h"

void editor_open(struct screen *screen, struct place place);
