/* Colours and attributes, as SGR escape sequences set them. */
#pragma once

#include "base/buffer.h"

enum terminal_flag {
    TERMINAL_BOLD = 1 << 0,
    TERMINAL_DIM = 1 << 1,
    TERMINAL_ITALIC = 1 << 2,
    TERMINAL_UNDERLINE = 1 << 3,
    TERMINAL_REVERSE = 1 << 4,
    /* Without these the colour is the terminal's own. */
    TERMINAL_FOREGROUND = 1 << 5,
    TERMINAL_BACKGROUND = 1 << 6,
};

struct terminal_style {
    uint8_t flags;
    /* In xterm's palette of 256. */
    uint8_t foreground, background;
};

/* Applies the parameters of one sequence, such as "1;31". */
void terminal_style_apply(struct terminal_style *style, const char *parameters);

/* Appends the sequence that changes `current` to `wanted`, if they differ. */
void terminal_style_print(struct terminal_style *current, struct terminal_style wanted,
                          struct buffer *out);

/* The nearest of the first eight colours. */
uint8_t terminal_colour_basic(uint8_t colour);
