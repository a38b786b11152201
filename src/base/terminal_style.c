#include "base/terminal_style.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    CUBE_START = 16,
    CUBE_SIDE = 6,
    GREYS_START = 232,
};

static const struct {
    uint8_t flag, on, off;
} attributes[] = {
    {TERMINAL_BOLD, 1, 22},      {TERMINAL_DIM, 2, 22},     {TERMINAL_ITALIC, 3, 23},
    {TERMINAL_UNDERLINE, 4, 24}, {TERMINAL_REVERSE, 7, 27},
};

static unsigned long take_number(const char **rest)
{
    char *end;
    unsigned long number = strtoul(*rest, &end, 10);
    *rest = *end ? end + 1 + (end[0] == ':' && end[1] == ':') : end;
    return number;
}

static uint8_t take_colour(const char **rest)
{
    if (take_number(rest) != 2)
        return (uint8_t)take_number(rest);
    unsigned cube = 0;
    for (int channel = 0; channel < 3; channel++) {
        uint8_t level = (uint8_t)take_number(rest);
        cube = cube * CUBE_SIDE + (level < 48 ? 0 : level < 115 ? 1 : (level - 35) / 40);
    }
    return (uint8_t)(CUBE_START + cube);
}

static void apply_colour(struct terminal_style *style, unsigned long code, const char **rest)
{
    bool bright = code >= 90, background = code / 10 == 4 || code / 10 == 10;
    uint8_t flag = background ? TERMINAL_BACKGROUND : TERMINAL_FOREGROUND;
    uint8_t *colour = background ? &style->background : &style->foreground;
    uint8_t digit = code % 10;
    style->flags = digit == 9 ? style->flags & ~flag : style->flags | flag;
    *colour = digit == 9 ? 0 : digit == 8 ? take_colour(rest) : digit + (bright ? 8 : 0);
}

void terminal_style_apply(struct terminal_style *style, const char *parameters)
{
    do {
        unsigned long code = take_number(&parameters);
        if (code == 0)
            *style = (struct terminal_style){0};
        else if ((code >= 30 && code <= 49) || (code >= 90 && code <= 107))
            apply_colour(style, code, &parameters);
        else if (code == 58) /* The underline's colour. */
            take_colour(&parameters);
        for (size_t i = 0; i < COUNT_OF(attributes); i++) {
            if (code == attributes[i].on)
                style->flags |= attributes[i].flag;
            if (code == attributes[i].off)
                style->flags &= ~attributes[i].flag;
        }
    } while (*parameters);
}

static void print_number(int number, struct buffer *out)
{
    char text[16];
    snprintf(text, sizeof text, ";%d", number);
    buffer_append(out, span_of(text));
}

static void print_colour(int base, uint8_t colour, struct buffer *out)
{
    if (colour < CUBE_START) {
        print_number(colour < 8 ? base + colour : base + 60 + colour - 8, out);
        return;
    }
    print_number(base + 8, out);
    print_number(5, out);
    print_number(colour, out);
}

void terminal_style_print(struct terminal_style *current, struct terminal_style wanted,
                          struct buffer *out)
{
    if (memcmp(current, &wanted, sizeof wanted) == 0)
        return;
    *current = wanted;
    buffer_append(out, span_of("\033[0"));
    for (size_t i = 0; i < COUNT_OF(attributes); i++)
        if (wanted.flags & attributes[i].flag)
            print_number(attributes[i].on, out);
    if (wanted.flags & TERMINAL_FOREGROUND)
        print_colour(30, wanted.foreground, out);
    if (wanted.flags & TERMINAL_BACKGROUND)
        print_colour(40, wanted.background, out);
    buffer_append(out, span_of("m"));
}

uint8_t terminal_colour_basic(uint8_t colour)
{
    if (colour < CUBE_START)
        return colour % 8;
    if (colour >= GREYS_START)
        return colour < GREYS_START + 6 ? 0 : 7;
    int cube = colour - CUBE_START;
    int red = cube / (CUBE_SIDE * CUBE_SIDE), green = cube / CUBE_SIDE % CUBE_SIDE;
    int blue = cube % CUBE_SIDE, top = red > green ? red : green;
    top = blue > top ? blue : top;
    return (uint8_t)((red * 2 > top) | (green * 2 > top) << 1 | (blue * 2 > top) << 2);
}
