#include "tui/pen.h"

#include "base/text.h"

#include <curses.h>
#include <stdarg.h>
#include <sys/param.h>

enum {
    FORMAT_MAX = 1024
};

struct area area_take_top(struct area *area, int rows)
{
    struct area top = *area;
    top.height = MAX(0, MIN(rows, area->height));
    area->y += top.height;
    area->height -= top.height;
    return top;
}

struct area area_take_bottom(struct area *area, int rows)
{
    struct area bottom = *area;
    *area = area_take_top(&bottom, bottom.height - rows);
    return bottom;
}

bool area_contains(struct area area, int y, int x)
{
    return y >= area.y && y < area.y + area.height && x >= area.x && x < area.x + area.width;
}

struct pen pen_at(const struct theme *theme, struct area area, int row)
{
    int width = row >= 0 && row < area.height ? area.width : 0;
    return (struct pen){.theme = theme, .y = area.y + row, .x = area.x, .right = area.x + width};
}

int pen_room(const struct pen *pen)
{
    return MAX(0, pen->right - pen->x);
}

struct pen pen_take(struct pen *pen, int width)
{
    struct pen part = *pen;
    pen->x += MAX(0, MIN(width, pen_room(pen)));
    part.right = pen->x;
    return part;
}

struct pen pen_take_end(struct pen *pen, int width)
{
    struct pen end = *pen;
    *pen = pen_take(&end, pen_room(pen) - width);
    return end;
}

bool pen_character(struct pen *pen, uint32_t code)
{
    wchar_t shown = (wchar_t)theme_character(pen->theme, text_printable(code));
    int width = text_code_width((uint32_t)shown);
    if (MAX(width, 1) > pen_room(pen))
        return false;
    mvaddnwstr(pen->y, pen->x, &shown, 1);
    pen->x += width;
    /* A stand-in is as wide as what it stands for, so that measured text still lines up. */
    if (width < text_code_width(text_printable(code)) && pen_room(pen) > 0)
        mvaddnwstr(pen->y, pen->x++, &shown, 1);
    return true;
}

static void draw(struct pen *pen, enum style style, struct span text)
{
    if (text.size == 0 || pen_room(pen) == 0)
        return;
    theme_use(pen->theme, pen->hot && style != STYLE_MATCH ? STYLE_HOT : style, pen->selected);
    while (text.size > 0 && pen_character(pen, text_decode(&text)))
        continue;
}

/* Draws `part` of the terminated text `whole`, with the matches that touch it highlighted. */
static void draw_matching(struct pen *pen, enum style style, const char *whole, struct span part)
{
    const uint8_t *at = part.data, *end = part.data + part.size;
    size_t size = pen->match ? strlen(pen->match) : 0;
    for (; size > 0 && (whole = text_find(whole, pen->match)); whole += size) {
        const uint8_t *start = MAX((const uint8_t *)whole, at);
        const uint8_t *stop = MIN((const uint8_t *)whole + size, end);
        if (start >= stop)
            continue;
        draw(pen, style, (struct span){at, (size_t)(start - at)});
        draw(pen, STYLE_MATCH, (struct span){start, (size_t)(stop - start)});
        at = stop;
    }
    draw(pen, style, (struct span){at, (size_t)(end - at)});
}

void pen_span(struct pen *pen, enum style style, struct span text)
{
    draw(pen, style, text);
}

void pen_text(struct pen *pen, enum style style, const char *text)
{
    draw_matching(pen, style, text, span_of(text));
}

void pen_format(struct pen *pen, enum style style, const char *format, ...)
{
    char text[FORMAT_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pen_fit(pen, style, text);
}

void pen_repeat(struct pen *pen, enum style style, const char *text, int count)
{
    theme_use(pen->theme, pen->hot ? STYLE_HOT : style, pen->selected);
    uint32_t code = text_decode(&(struct span){(const uint8_t *)text, strlen(text)});
    while (count-- > 0 && pen_character(pen, code))
        continue;
}

void pen_clear(const struct pen *pen, enum style style)
{
    struct pen rest = *pen;
    rest.hot = false;
    pen_repeat(&rest, style, " ", pen_room(pen));
}

void pen_fit(struct pen *pen, enum style style, const char *text)
{
    struct span whole = span_of(text);
    bool cut = text_head(whole, pen_room(pen)).size < whole.size;
    draw_matching(pen, style, text, cut ? text_head(whole, pen_room(pen) - 1) : whole);
    if (cut)
        draw(pen, style, span_of("…"));
}

void pen_fit_tail(struct pen *pen, enum style style, const char *text)
{
    if (text_width(span_of(text)) > pen_room(pen))
        draw(pen, style, span_of("…"));
    draw_matching(pen, style, text, text_tail(span_of(text), pen_room(pen)));
}

void pen_right(struct pen *pen, enum style style, const char *text, int width)
{
    struct pen cell = pen_take(pen, width);
    pen_take(&cell, width - text_width(span_of(text)));
    /* Part of a number would be a wrong number. */
    if (text_width(span_of(text)) <= pen_room(&cell))
        draw(&cell, style, span_of(text));
}

bool pen_field(struct pen *pen, const char *label, enum style style, const char *format, ...)
{
    char value[FORMAT_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);
    if (text_width(span_of(label)) + text_width(span_of(value)) > pen_room(pen))
        return false;
    draw(pen, STYLE_FAINT, span_of(label));
    draw(pen, style, span_of(value));
    pen_take(pen, 2);
    return true;
}

void pen_source(struct pen *pen, struct source_line line, int skipped)
{
    static const enum style styles[SYNTAX_KIND_COUNT] = {
        [SYNTAX_PLAIN] = STYLE_PLAIN,           [SYNTAX_KEYWORD] = STYLE_KEYWORD,
        [SYNTAX_DEFINITION] = STYLE_DEFINITION, [SYNTAX_STRING] = STYLE_STRING,
        [SYNTAX_NUMBER] = STYLE_NUMBER,         [SYNTAX_COMMENT] = STYLE_COMMENT,
    };
    struct span rest = span_of(line.text);
    size_t hidden = skipped > 0 ? text_head(rest, skipped).size : 0;
    rest = (struct span){rest.data + hidden, rest.size - hidden};
    bool cut = text_head(rest, pen_room(pen)).size < rest.size;
    const uint8_t *end = rest.data + (cut ? text_head(rest, pen_room(pen) - 1) : rest).size;

    struct syntax_scanner scanner = {.rest = line.text, .state = line.state};
    struct syntax_token token;
    while (syntax_next(&scanner, &token) && token.text.data < end) {
        const uint8_t *start = MAX(token.text.data, rest.data);
        const uint8_t *stop = MIN(token.text.data + token.text.size, end);
        if (start < stop)
            draw_matching(pen, styles[token.kind], line.text,
                          (struct span){start, (size_t)(stop - start)});
    }
    if (cut)
        draw(pen, STYLE_FAINT, span_of("…"));
}
