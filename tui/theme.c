#include "tui/theme.h"

#include <curses.h>
#include <langinfo.h>
#include <stdlib.h>
#include <wchar.h>

enum {
    OWN = -1,
    /* Pale enough for red to stand out on, and yet seen on white. */
    SELECTION_256 = 189,
    BLACK_256 = 16,
    WHITE_256 = 231,
};

struct look {
    attr_t attributes;
    short foreground, background;
};

/* Without colour, in 8 colours, and in 256. Text on the terminal's own background is a mid-tone. */
static const struct look looks[STYLE_COUNT][3] = {
    [STYLE_PLAIN] = {{0}, {0, OWN, OWN}, {0, OWN, OWN}},
    [STYLE_STRONG] = {{.attributes = A_BOLD}, {A_BOLD, OWN, OWN}, {A_BOLD, OWN, OWN}},
    [STYLE_FAINT] = {{0}, {A_DIM, OWN, OWN}, {0, 244, OWN}},
    [STYLE_HOT] = {{.attributes = A_BOLD}, {A_BOLD, COLOR_RED, OWN}, {A_BOLD, COLOR_RED, OWN}},
    [STYLE_WARNING] = {{.attributes = A_BOLD}, {A_BOLD, COLOR_MAGENTA, OWN}, {A_BOLD, 166, OWN}},
    [STYLE_GOOD] = {{0}, {0, COLOR_GREEN, OWN}, {0, 34, OWN}},
    [STYLE_ACCENT] = {{0}, {0, COLOR_CYAN, OWN}, {0, 31, OWN}},
    [STYLE_KEY] = {{.attributes = A_BOLD}, {A_BOLD, COLOR_CYAN, OWN}, {A_BOLD, 32, OWN}},
    [STYLE_MATCH] = {{.attributes = A_UNDERLINE},
                     {0, COLOR_BLACK, COLOR_YELLOW},
                     {0, BLACK_256, 220}},

    [STYLE_BADGE] = {{.attributes = A_REVERSE | A_BOLD},
                     {A_BOLD, COLOR_WHITE, COLOR_BLUE},
                     {A_BOLD, WHITE_256, 25}},
    [STYLE_BADGE_WARNING] = {{.attributes = A_REVERSE | A_BOLD},
                             {0, COLOR_BLACK, COLOR_YELLOW},
                             {0, BLACK_256, 214}},
    [STYLE_HEADING] = {{.attributes = A_UNDERLINE}, {0, COLOR_BLACK, COLOR_GREEN}, {0, 254, 239}},
    [STYLE_HEADING_SORTED] = {{.attributes = A_UNDERLINE | A_BOLD},
                              {A_BOLD, COLOR_WHITE, COLOR_BLUE},
                              {A_BOLD, WHITE_256, 25}},

    [STYLE_PYTHON] = {{0}, {0, COLOR_GREEN, OWN}, {0, 34, OWN}},
    [STYLE_NATIVE] = {{0}, {0, COLOR_CYAN, OWN}, {0, 33, OWN}},
    [STYLE_SYSTEM] = {{0}, {0, COLOR_MAGENTA, OWN}, {0, 166, OWN}},
    [STYLE_WAIT] = {{0}, {0, OWN, OWN}, {0, 66, OWN}},
    [STYLE_GPU] = {{0}, {0, COLOR_GREEN, OWN}, {0, 36, OWN}},
    [STYLE_MEMORY] = {{0}, {0, COLOR_MAGENTA, OWN}, {0, 134, OWN}},
    [STYLE_COPY] = {{0}, {0, COLOR_CYAN, OWN}, {0, 136, OWN}},

    [STYLE_KEYWORD] = {{0}, {0, COLOR_MAGENTA, OWN}, {0, 133, OWN}},
    [STYLE_DEFINITION] = {{0}, {A_BOLD, COLOR_CYAN, OWN}, {A_BOLD, 32, OWN}},
    [STYLE_STRING] = {{0}, {0, COLOR_GREEN, OWN}, {0, 64, OWN}},
    [STYLE_NUMBER] = {{0}, {0, COLOR_CYAN, OWN}, {0, 130, OWN}},
    [STYLE_COMMENT] = {{0}, {A_DIM, OWN, OWN}, {0, 244, OWN}},

    [STYLE_FLAME_OWN] = {{.attributes = A_BOLD},
                         {0, COLOR_BLACK, COLOR_YELLOW},
                         {0, BLACK_256, 215}},
    [STYLE_FLAME_OWN_ALTERNATE] = {{.attributes = A_BOLD},
                                   {0, COLOR_BLACK, COLOR_YELLOW},
                                   {0, BLACK_256, 221}},
    [STYLE_FLAME_LIBRARY] = {{0}, {0, COLOR_BLACK, COLOR_WHITE}, {0, BLACK_256, 108}},
    [STYLE_FLAME_LIBRARY_ALTERNATE] = {{0}, {0, COLOR_BLACK, COLOR_WHITE}, {0, BLACK_256, 151}},
    [STYLE_FLAME_NATIVE] = {{.attributes = A_UNDERLINE},
                            {0, COLOR_BLACK, COLOR_CYAN},
                            {0, BLACK_256, 74}},
    [STYLE_FLAME_NATIVE_ALTERNATE] = {{.attributes = A_UNDERLINE},
                                      {0, COLOR_BLACK, COLOR_CYAN},
                                      {0, BLACK_256, 117}},
    [STYLE_FLAME_LABEL] = {{.attributes = A_BOLD | A_UNDERLINE},
                           {A_BOLD, COLOR_WHITE, COLOR_MAGENTA},
                           {A_BOLD, BLACK_256, 183}},
    [STYLE_FLAME_SELECTED] = {{.attributes = A_REVERSE | A_BOLD},
                              {A_BOLD, COLOR_WHITE, COLOR_BLUE},
                              {A_BOLD, WHITE_256, 25}},
};

static const wchar_t drawn[] = L"▁▂▃▄▅▆▇█▏│─┌┐└┘├›▼▲…·×";
static const char drawn_in_ascii[] = "_.,-=+*#||-+++++>v^~-x";

struct theme theme_start(bool colour, bool ascii)
{
    struct theme theme = {.ascii = ascii || strcmp(nl_langinfo(CODESET), "UTF-8") != 0};
    const char *no_colour = getenv("NO_COLOR");
    if (colour && !(no_colour && *no_colour) && has_colors() && start_color() == OK) {
        use_default_colors();
        /* A direct-colour terminal takes larger numbers for RGB, not for the palette. */
        theme.palette = COLORS == 256 ? PALETTE_256 : PALETTE_8;
    }
    return theme;
}

static void use(const struct theme *theme, struct look look)
{
    bool plain = look.foreground == OWN && look.background == OWN;
    int pair = 0;
    if (theme->palette != PALETTE_NONE && !plain)
        pair = alloc_pair(look.foreground, look.background);
    pair = pair < 0 ? 0 : pair;
    attr_set(look.attributes, 0, &pair);
}

static struct look look_selected(const struct theme *theme, enum style style)
{
    struct look look = looks[style][theme->palette];
    bool rich = theme->palette == PALETTE_256;
    if (theme->palette == PALETTE_NONE)
        look.attributes |= A_REVERSE;
    else if (style == STYLE_HOT)
        look.background = rich ? SELECTION_256 : COLOR_WHITE;
    else if (look.background == OWN)
        look = rich ? (struct look){0, BLACK_256, SELECTION_256}
                    : (struct look){0, COLOR_BLACK, COLOR_WHITE};
    return look;
}

void theme_use(const struct theme *theme, enum style style, bool selected)
{
    use(theme, selected ? look_selected(theme, style) : looks[style][theme->palette]);
}

static short nearest(const struct theme *theme, bool set, uint8_t colour)
{
    if (!set)
        return OWN;
    return (short)(theme->palette == PALETTE_256 ? colour : terminal_colour_basic(colour));
}

void theme_use_terminal(const struct theme *theme, struct terminal_style style)
{
    static const struct {
        uint8_t flag;
        attr_t attribute;
    } attributes[] = {
        {TERMINAL_BOLD, A_BOLD},       {TERMINAL_DIM, A_DIM},
        {TERMINAL_ITALIC, A_ITALIC},   {TERMINAL_UNDERLINE, A_UNDERLINE},
        {TERMINAL_REVERSE, A_REVERSE},
    };
    struct look look = {
        .foreground = nearest(theme, style.flags & TERMINAL_FOREGROUND, style.foreground),
        .background = nearest(theme, style.flags & TERMINAL_BACKGROUND, style.background),
    };
    for (size_t i = 0; i < COUNT_OF(attributes); i++)
        if (style.flags & attributes[i].flag)
            look.attributes |= attributes[i].attribute;
    use(theme, look);
}

uint32_t theme_character(const struct theme *theme, uint32_t code)
{
    _Static_assert(COUNT_OF(drawn) == COUNT_OF(drawn_in_ascii), "one stand-in for each");
    if (code < 0x80 || (!theme->ascii && wcwidth((wchar_t)code) >= 0))
        return code;
    const wchar_t *found = wcschr(drawn, (wchar_t)code);
    return found ? (uint32_t)drawn_in_ascii[found - drawn] : '?';
}
