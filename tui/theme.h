/* What each kind of text looks like, on light and dark backgrounds alike. */
#pragma once

#include "base/terminal_style.h"

enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_HOT,
    STYLE_WARNING,
    STYLE_GOOD,
    STYLE_ACCENT,
    STYLE_KEY,
    STYLE_MATCH,

    STYLE_BADGE,
    STYLE_BADGE_WARNING,
    STYLE_HEADING,
    STYLE_HEADING_SORTED,

    STYLE_PYTHON,
    STYLE_NATIVE,
    STYLE_SYSTEM,
    STYLE_WAIT,
    STYLE_GPU,
    STYLE_MEMORY,
    STYLE_COPY,

    STYLE_KEYWORD,
    STYLE_DEFINITION,
    STYLE_STRING,
    STYLE_NUMBER,
    STYLE_COMMENT,

    /* Each has a second shade after it, so that neighbours differ. */
    STYLE_FLAME_OWN,
    STYLE_FLAME_OWN_ALTERNATE,
    STYLE_FLAME_LIBRARY,
    STYLE_FLAME_LIBRARY_ALTERNATE,
    STYLE_FLAME_NATIVE,
    STYLE_FLAME_NATIVE_ALTERNATE,
    STYLE_FLAME_LABEL,
    STYLE_FLAME_SELECTED,

    STYLE_COUNT
};

enum palette {
    PALETTE_NONE,
    PALETTE_8,
    PALETTE_256,
};

struct theme {
    enum palette palette;
    bool ascii;
};

/* Call once the terminal is open. It grants no more than the terminal and the locale can do. */
struct theme theme_start(bool colour, bool ascii);

void theme_use(const struct theme *theme, enum style style, bool selected);
/* The program's own colours, as near as the palette allows. */
void theme_use_terminal(const struct theme *theme, struct terminal_style style);

/* A printable character as this terminal can show it. */
uint32_t theme_character(const struct theme *theme, uint32_t code);
