/* One file, annotated. `page->place` asks for a line, and is cleared once that is selected. */
#include "base/text.h"
#include "profile/query/listing.h"
#include "tui/items.h"
#include "tui/views/source_index.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    /* Figures give way to source text up to this width. */
    TEXT_WIDTH_MAX = 88,
};

struct source_page {
    struct listing listing;
    struct source_index index;
    int number_width, text_width;
    /* As a drill-down it has yet to find its function's costliest line. */
    bool opened;
};

static void draw_line(struct screen *screen, const struct item *item, struct pen *pen)
{
    const struct page *page = screen_page(screen);
    const struct source_page *state = page->state;
    const struct source_text *text = catalog_text(&screen->catalog, item->place.file_id);
    sheet_draw_cells(screen, item, pen);
    bool active = item->row && item->row->active;
    pen_format(pen, active ? STYLE_ACCENT : STYLE_FAINT, "%*u ", state->number_width,
               item->place.line);
    sheet_draw_leak(item->row, pen);
    if (text->lines.count == 0 && item->row)
        pen_format(pen, STYLE_FAINT, "in %s", item->row->place.function);
    else
        pen_source(pen, source_text_line(text, item->place.line), page->list.skipped);
}

static void draw_gap(struct screen *screen, const struct item *item, struct pen *pen)
{
    const struct source_page *state = screen_page(screen)->state;
    sheet_draw_cells(screen, item, pen);
    pen_right(pen, STYLE_FAINT, "...", state->number_width);
}

/* The first in the table's order, in one function of a file, in a file, or anywhere. */
static const struct row *costliest(const struct table *lines, uint32_t file_id,
                                   const char *function)
{
    for (size_t i = 0; i < lines->count; i++) {
        const struct place *place = &lines->rows[i]->place;
        if (place->kind == FRAME_PYTHON && (!file_id || place->file_id == file_id) &&
            (!function || strcmp(place->function, function) == 0))
            return lines->rows[i];
    }
    return NULL;
}

static void choose_line(struct screen *screen, struct page *page)
{
    struct source_page *state = page->state;
    struct place *wanted = &page->place;
    const struct row *row = NULL;
    if (wanted->kind != FRAME_PYTHON)
        *wanted = (struct place){0};
    if (!wanted->file && !state->index.file_id)
        row = costliest(&screen->lines, 0, NULL);
    else if (wanted->file && wanted->line == 0)
        row = costliest(&screen->lines, wanted->file_id, NULL);
    else if (wanted->file && screen->trail.count > 0 && !state->opened)
        row = costliest(&screen->lines, wanted->file_id, wanted->function);
    state->opened = true;
    if (row)
        *wanted = row->place;
    if (wanted->file) {
        state->index.file_id = wanted->file_id;
        page->list.followed = list_key(0, wanted->line);
        page->list.centre = true;
    }
    *wanted = (struct place){0};
}

/* The line that was selected may be gone, into a gap. */
static void select_nearest(struct list *list)
{
    long wanted = (long)(uint32_t)list->followed, best = -1;
    for (size_t i = 0; i < list->items.count; i++) {
        long distance = labs((long)list->items.items[i].place.line - wanted);
        if (list->items.items[i].key && (best < 0 || distance < best)) {
            best = distance;
            list->selected = i;
        }
    }
}

/* Of the whole file, so that scrolling does not move the columns. */
static int width_needed(const struct source_text *text)
{
    int width = TEXT_WIDTH_MAX / 2;
    for (size_t line = 1; line <= text->lines.count && width < TEXT_WIDTH_MAX; line++)
        width = MAX(width, text_width(span_of(source_text_line(text, line).text)));
    return MIN(width, TEXT_WIDTH_MAX);
}

static void add_lines(struct screen *screen, struct page *page)
{
    struct source_page *state = page->state;
    struct place place = profile_file(screen->profile, state->index.file_id);
    listing_make(&state->listing, screen->profile, &screen->lines, place.file_id, screen->reduced);
    for (size_t i = 0; i < state->listing.items.count; i++) {
        const struct listing_item *listed = &state->listing.items.items[i];
        place.line = listed->number;
        if (listed->gap) {
            items_add(screen, (struct item){.draw = draw_gap});
            continue;
        }
        struct place line = listed->row ? listed->row->place : place;
        items_add(screen, (struct item){.key = list_key(0, listed->number),
                                        .draw = draw_line,
                                        .place = line,
                                        .row = listed->row,
                                        .table = &screen->lines});
    }
    state->text_width = width_needed(catalog_text(&screen->catalog, place.file_id));
    state->number_width = MAX(4, snprintf(NULL, 0, "%u", place.line));
}

static void refresh(struct screen *screen, struct page *page)
{
    struct source_page *state = page->state;
    screen_query_lines(screen);
    column_sort(&screen->lines, COLUMN_CPU, false);
    source_index_refresh(&state->index, screen);
    choose_line(screen, page);
    if (state->index.file_id)
        add_lines(screen, page);
    select_nearest(&page->list);
}

static void draw(struct screen *screen, struct page *page, struct area area)
{
    struct source_page *state = page->state;
    uint32_t file_id = state->index.file_id;
    if (!file_id) {
        items_draw_empty(screen, area, "No file has had any cost in this window.");
        return;
    }
    source_index_draw(&state->index, screen, &area);
    const char *caveat = catalog_caveat(&screen->catalog, file_id);
    struct place file = profile_file(screen->profile, file_id);
    if (caveat) {
        struct pen pen = pen_at(&screen->theme, area_take_top(&area, area.height > 2), 0);
        pen_format(&pen, STYLE_WARNING, " ! %s: %s", catalog_name(&screen->catalog, file), caveat);
    }
    int width = state->number_width + 1 + MIN(state->text_width, area.width * 5 / 9);
    struct pen heading = sheet_begin(screen, &area, width);
    pen_format(&heading, STYLE_HEADING, "%*s ", state->number_width, "LINE");
    pen_fit_tail(&heading, STYLE_HEADING, catalog_path(&screen->catalog, file));
    items_draw(screen, area);
    items_draw_empty(screen, area, "No line of this file has had any cost in this window.");
}

/* Goes round the lines with activity in all files: the hot ones, then the others by cost. */
static void jump_to_hot(struct screen *screen, struct page *page, int direction)
{
    const struct table *lines = &screen->lines;
    const struct item *selected = list_selected(&page->list);
    ARRAY(const struct row *) stops = {0};
    long at = direction > 0 ? -1 : 0;
    for (int hot = 1; hot >= 0; hot--) {
        for (size_t i = 0; i < lines->count; i++) {
            const struct row *row = lines->rows[i];
            if (row->hot != hot || !row->active || row->place.kind != FRAME_PYTHON)
                continue;
            at = selected && selected->row == row ? (long)stops.count : at;
            ARRAY_RESERVE(stops, stops.count + 1);
            stops.items[stops.count++] = row;
        }
    }
    long count = (long)stops.count;
    if (count > 0)
        page->place = stops.items[(at + direction + count) % count]->place;
    else
        screen_say(screen, STYLE_PLAIN, "No line has any activity in this window");
    free(stops.items);
}

static bool request(struct screen *screen, struct page *page, enum request request)
{
    struct source_page *state = page->state;
    if (request == REQUEST_NEXT_HOT || request == REQUEST_PREVIOUS_HOT) {
        jump_to_hot(screen, page, request == REQUEST_NEXT_HOT ? 1 : -1);
    } else if (request == REQUEST_NEXT_FILE || request == REQUEST_PREVIOUS_FILE) {
        uint32_t file_id =
            source_index_neighbour(&state->index, request == REQUEST_NEXT_FILE ? 1 : -1);
        if (file_id)
            page->place = profile_file(screen->profile, file_id);
    } else {
        return false;
    }
    screen_refresh(screen);
    return true;
}

static bool click(struct screen *screen, struct page *page, int y, int x)
{
    page->place = source_index_place_at(&((struct source_page *)page->state)->index, y, x);
    if (!page->place.file)
        return false;
    screen_refresh(screen);
    return true;
}

static void close_page(struct page *page)
{
    struct source_page *state = page->state;
    listing_free(&state->listing);
    source_index_free(&state->index);
}

const struct view source_view = {
    .title = "Source",
    .hints = "Enter drill down\th next hot\tf next file\tr reduced\t/ search\te edit\tw window\t"
             "Space pause\tc callees\tu units\t",
    .state_size = sizeof(struct source_page),
    .flags = VIEW_OF_SOURCE | VIEW_USUAL_COLUMNS | VIEW_WITH_CALLEES,
    .refresh = refresh,
    .draw = draw,
    .request = request,
    .click = click,
    .close = close_page,
};
