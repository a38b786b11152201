/* What the program has written to its terminal. */
#include "base/terminal_text.h"
#include "base/text.h"
#include "tui/items.h"

#include <sys/param.h>

/* A row's key is its line's number and the cell that it starts at. */
#define KEY_CELL_BITS 16

struct output_page {
    struct terminal_text text;
    /* How far into the program's output `text` has been fed. */
    uint64_t fed;
    /* The user has scrolled back, so new lines do not move the view. */
    bool scrolled;
};

static uint64_t key_of(uint64_t number, size_t cell)
{
    return (number + 1) << KEY_CELL_BITS | cell;
}

static size_t row_end(const struct terminal_line *line, size_t start, int width)
{
    size_t end = start;
    for (; end < line->cells.count; end++) {
        width -= text_code_width(line->cells.items[end].code);
        if (width < 0 && end > start)
            break;
    }
    return end;
}

static void draw_row(struct screen *screen, const struct item *item, struct pen *pen)
{
    const struct terminal_text *text = &((struct output_page *)screen_page(screen)->state)->text;
    const struct terminal_line *line = item->data;
    size_t start = item->key & ((1U << KEY_CELL_BITS) - 1),
           end = row_end(line, start, pen_room(pen));
    struct pen cursor = *pen;
    if (item->text && screen->search.text[0] && text_find(item->text, screen->search.text)) {
        pen_text(pen, STYLE_PLAIN, item->text);
        return;
    }
    for (size_t i = start; i < end; i++) {
        theme_use_terminal(&screen->theme, line->cells.items[i].style);
        pen_character(pen, line->cells.items[i].code);
        cursor.x = i < text->cursor ? pen->x : cursor.x;
    }
    bool holds_cursor = line == terminal_text_line(text, text->end - 1) && text->cursor >= start &&
                        (text->cursor < end || end == line->cells.count);
    if (holds_cursor && screen->prompt.kind == PROMPT_PROGRAM) {
        theme_use_terminal(&screen->theme, (struct terminal_style){.flags = TERMINAL_REVERSE});
        pen_character(&cursor, text->cursor < end ? line->cells.items[text->cursor].code : ' ');
    }
}

static void take_output(const struct screen *screen, struct output_page *state)
{
    uint64_t end;
    struct span kept = profile_output(screen->profile, &end);
    size_t fresh = (size_t)MIN(end - state->fed, kept.size);
    if (fresh < end - state->fed)
        terminal_text_feed(&state->text, span_of("\n\033[0;2m(earlier output is gone)\033[0m\n"));
    if (fresh > 0)
        terminal_text_feed(&state->text, (struct span){kept.data + kept.size - fresh, fresh});
    state->fed = end;
}

static char *row_text(const struct terminal_line *line, size_t start, size_t end)
{
    struct terminal_line part = {.cells = {.items = line->cells.items, .count = end - start}};
    struct buffer buffer = {0};
    if (end > start)
        part.cells.items += start;
    terminal_line_print(&part, false, &buffer);
    char *text = alloc_text(buffer_span(&buffer));
    buffer_free(&buffer);
    return text;
}

static void refresh(struct screen *screen, struct page *page)
{
    struct output_page *state = page->state;
    bool searched = screen->search.text[0] || screen->filter.text[0];
    if (!screen->period.held || state->fed == 0)
        take_output(screen, state);
    screen->output_seen = state->fed;
    state->scrolled &= screen->prompt.kind != PROMPT_PROGRAM;
    page->list.scrolls = true;
    /* While the end is followed, only a screenful is needed. */
    uint64_t first = state->text.first, needed = (uint64_t)screen->area.height;
    if (!state->scrolled && !searched && state->text.end - first > needed)
        first = state->text.end - needed;
    for (uint64_t number = first; number < state->text.end; number++) {
        const struct terminal_line *line = terminal_text_line(&state->text, number);
        size_t start = 0;
        do {
            size_t end = row_end(line, start, screen->area.width);
            const char *text = searched ? list_keep(&page->list, row_text(line, start, end)) : NULL;
            items_add(screen, (struct item){.key = key_of(number, start),
                                            .draw = draw_row,
                                            .text = text,
                                            .data = line});
            start = end;
        } while (start < line->cells.count);
    }
}

static void draw(struct screen *screen, struct page *page, struct area area)
{
    const struct output_page *state = page->state;
    struct list *list = &page->list;
    if (!state->scrolled)
        list_select(list, (size_t)MAX(0, (long)list->items.count - area.height));
    items_draw(screen, area);
    if (list_end(list) < list->items.count) {
        struct pen pen = pen_at(&screen->theme, area, area.height - 1);
        pen = pen_take_end(&pen, 15);
        pen_text(&pen, STYLE_HEADING, " G for the end ");
    }
    bool captured = screen->run.pid != 0 &&
                    (screen->state == SESSION_FINISHED || session_has_program(screen->session));
    items_draw_empty(screen, area,
                     !captured                           ? "The program's output goes elsewhere."
                     : screen->state == SESSION_FINISHED ? "No output was captured."
                                                         : "The program has printed nothing yet.");
}

static bool request(struct screen *screen, struct page *page, enum request request)
{
    struct output_page *state = page->state;
    struct list *list = &page->list;
    if (list_rows_moved(request, 2, 1) == 0)
        return false;
    if (!state->scrolled) {
        state->scrolled = true;
        screen_refresh(screen);
    }
    list_request(list, request);
    state->scrolled = list->selected + (size_t)list->area.height < list->items.count;
    return true;
}

static bool search(struct screen *screen, struct page *page, int offset)
{
    bool found = items_search_list(screen, offset);
    ((struct output_page *)page->state)->scrolled |= found;
    return found;
}

static void close_page(struct page *page)
{
    terminal_text_free(&((struct output_page *)page->state)->text);
}

const struct view output_view = {
    .title = "Output",
    .hints = "i type into the program\t/ search\t\\ filter\tg start\tG end\tSpace pause\t",
    .state_size = sizeof(struct output_page),
    .flags = VIEW_OF_OUTPUT,
    .refresh = refresh,
    .draw = draw,
    .request = request,
    .search = search,
    .close = close_page,
};
