#include "base/terminal_text.h"

#include "base/terminal_style.h"
#include "base/text.h"

#include <stdlib.h>

enum mode {
    MODE_TEXT,
    MODE_ESCAPE,
    MODE_CONTROL_SEQUENCE,
    /* A title, a link or an image, up to its terminator. */
    MODE_STRING,
};

enum {
    ESCAPE = 0x1b,
    TAB_CELLS = 8,
};

static const struct terminal_cell blank = {.code = ' '};

const struct terminal_line *terminal_text_line(const struct terminal_text *text, uint64_t number)
{
    return &text->ring[number % TERMINAL_LINES_MAX];
}

static struct terminal_line *last_line(struct terminal_text *text)
{
    return &text->ring[(text->end - 1) % TERMINAL_LINES_MAX];
}

static void start_line(struct terminal_text *text)
{
    if (++text->end - text->first > TERMINAL_LINES_MAX)
        text->first++;
    last_line(text)->cells.count = 0;
    last_line(text)->continued = false;
    text->cursor = 0;
}

static void move_to(struct terminal_text *text, long cell)
{
    text->cursor = cell < 0 ? 0 : cell >= TERMINAL_LINE_CELLS ? TERMINAL_LINE_CELLS - 1 : cell;
}

static void put(struct terminal_text *text, uint32_t code)
{
    if (text->cursor == TERMINAL_LINE_CELLS) {
        last_line(text)->continued = true;
        start_line(text);
    }
    struct terminal_line *line = last_line(text);
    while (line->cells.count <= text->cursor)
        ARRAY_PUSH(line->cells, blank);
    line->cells.items[text->cursor++] = (struct terminal_cell){text_printable(code), text->style};
}

static void erase(struct terminal_text *text, long part)
{
    struct terminal_line *line = last_line(text);
    if (part != 0)
        for (size_t i = 0; i <= text->cursor && i < line->cells.count; i++)
            line->cells.items[i] = blank;
    if (part != 1 && line->cells.count > text->cursor)
        line->cells.count = part == 0 ? text->cursor : 0;
}

/* Opens a gap at the cursor, or closes one when `cells` is negative. */
static void shift(struct terminal_text *text, long cells)
{
    struct terminal_line *line = last_line(text);
    long at = (long)text->cursor, old_count = (long)line->cells.count;
    if (at >= old_count)
        return;
    struct terminal_cell old[TERMINAL_LINE_CELLS];
    memcpy(old, line->cells.items, line->cells.count * sizeof *old);
    line->cells.count = text->cursor;
    for (long from = at - cells; from < old_count && line->cells.count < COUNT_OF(old); from++)
        ARRAY_PUSH(line->cells, from < at ? blank : old[from]);
}

static void run_sequence(struct terminal_text *text, uint8_t command)
{
    text->pending[text->pending_size] = '\0';
    if (strspn(text->pending, "0123456789;:") != text->pending_size)
        return;
    long argument = strtol(text->pending, NULL, 10), cursor = (long)text->cursor;
    long count = argument < 1 ? 1 : argument > TERMINAL_LINE_CELLS ? TERMINAL_LINE_CELLS : argument;
    if (command == 'm')
        terminal_style_apply(&text->style, text->pending);
    else if (command == 'K')
        erase(text, argument);
    else if (command == 'C' || command == 'D')
        move_to(text, command == 'C' ? cursor + count : cursor - count);
    else if (command == 'G')
        move_to(text, count - 1);
    else if (command == '@' || command == 'P')
        shift(text, command == '@' ? count : -count);
}

static void flush_character(struct terminal_text *text)
{
    struct span rest = {(const uint8_t *)text->pending, text->pending_size};
    while (rest.size > 0)
        put(text, text_decode(&rest));
    text->pending_size = 0;
}

static void feed_character(struct terminal_text *text, uint8_t byte)
{
    if (byte >= 0xc0)
        flush_character(text);
    text->pending[text->pending_size++] = (char)byte;
    uint8_t lead = (uint8_t)text->pending[0];
    if (text->pending_size >= (lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc0 ? 2 : 1))
        flush_character(text);
}

static void feed_text(struct terminal_text *text, uint8_t byte)
{
    if (byte >= 0x80) {
        feed_character(text, byte);
        return;
    }
    flush_character(text);
    if (byte >= ' ' && byte != 0x7f)
        put(text, byte);
    else if (byte == '\n')
        start_line(text);
    else if (byte == '\r')
        text->cursor = 0;
    else if (byte == '\b')
        move_to(text, (long)text->cursor - 1);
    else if (byte == '\t')
        move_to(text, (long)(text->cursor / TAB_CELLS + 1) * TAB_CELLS);
    else if (byte == ESCAPE)
        text->mode = MODE_ESCAPE;
}

static void feed_sequence(struct terminal_text *text, uint8_t byte)
{
    if (byte >= '@') {
        run_sequence(text, byte);
        text->mode = MODE_TEXT;
        text->pending_size = 0;
    } else if (text->pending_size < sizeof text->pending - 1) {
        text->pending[text->pending_size++] = (char)byte;
    }
}

static void feed(struct terminal_text *text, uint8_t byte)
{
    /* A line end abandons a sequence, so that a stray escape cannot hide the rest of the output. */
    if (text->mode != MODE_TEXT && (byte == '\n' || byte == ESCAPE)) {
        text->mode = MODE_TEXT;
        text->pending_size = 0;
    }
    if (text->mode == MODE_TEXT)
        feed_text(text, byte);
    else if (text->mode == MODE_CONTROL_SEQUENCE)
        feed_sequence(text, byte);
    else if (text->mode == MODE_STRING)
        text->mode = byte == '\a' ? MODE_TEXT : MODE_STRING;
    else if (byte == '[')
        text->mode = MODE_CONTROL_SEQUENCE;
    else if (byte >= '0')
        text->mode = strchr("]PX^_", byte) ? MODE_STRING : MODE_TEXT;
}

void terminal_text_feed(struct terminal_text *text, struct span bytes)
{
    if (!text->ring && bytes.size > 0) {
        text->ring = alloc_zeroed(TERMINAL_LINES_MAX, sizeof *text->ring);
        start_line(text);
    }
    for (size_t i = 0; i < bytes.size; i++)
        feed(text, bytes.data[i]);
    text->bytes += bytes.size;
}

void terminal_text_free(struct terminal_text *text)
{
    for (size_t i = 0; text->ring && i < TERMINAL_LINES_MAX; i++)
        free(text->ring[i].cells.items);
    free(text->ring);
    *text = (struct terminal_text){0};
}

void terminal_line_print(const struct terminal_line *line, bool colour, struct buffer *out)
{
    struct terminal_style current = {0};
    for (size_t i = 0; i < line->cells.count; i++) {
        if (colour)
            terminal_style_print(&current, line->cells.items[i].style, out);
        text_append(out, line->cells.items[i].code);
    }
    terminal_style_print(&current, (struct terminal_style){0}, out);
}

void terminal_text_print(const struct terminal_text *text, size_t count, bool colour,
                         struct buffer *out)
{
    uint64_t end = text->end;
    if (end > text->first && terminal_text_line(text, end - 1)->cells.count == 0)
        end--;
    for (uint64_t at = end - text->first > count ? end - count : text->first; at < end; at++) {
        const struct terminal_line *line = terminal_text_line(text, at);
        terminal_line_print(line, colour, out);
        if (!line->continued || at + 1 == end)
            text_append(out, '\n');
    }
}
