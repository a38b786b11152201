/* What keys and clicks do, unless the page in front has its own use for them. */
#pragma once

#include "tui/screen.h"
#include "tui/terminal.h"

void requests_handle(struct screen *screen, const struct input *input);
