/* Where every thread and task was when the key was pressed. */
#include "base/calendar.h"
#include "base/json_text.h"
#include "base/text.h"
#include "capture/session_dump.h"
#include "report/dump_rows.h"
#include "tui/items.h"

#include <stdio.h>
#include <sys/param.h>

enum {
    WRAP_INDENT = 2,
    LEAST_WIDTH = 20,
};

struct dump_page {
    /* NULL until it is taken. */
    json_t *processes;
    struct dump_rows rows;
    bool locals;
};

static void draw_row(struct screen *screen, const struct item *item, struct pen *pen)
{
    static const enum style styles[] = {
        [DUMP_ROW_PLAIN] = STYLE_PLAIN,     [DUMP_ROW_PROCESS] = STYLE_STRONG,
        [DUMP_ROW_ALARM] = STYLE_HOT,       [DUMP_ROW_OWNER] = STYLE_ACCENT,
        [DUMP_ROW_OWN_FRAME] = STYLE_PLAIN, [DUMP_ROW_LIBRARY_FRAME] = STYLE_FAINT,
        [DUMP_ROW_VALUE] = STYLE_STRING,
    };
    (void)screen;
    pen_fit(pen, styles[((const struct dump_row *)item->data)->kind], item->text);
}

static void close_page(struct page *page)
{
    struct dump_page *state = page->state;
    dump_rows_free(&state->rows);
    json_decref(state->processes);
    state->processes = NULL;
}

static void take(struct screen *screen, struct page *page)
{
    struct dump_page *state = page->state;
    state->processes = session_dump(screen->session, state->locals);
    dump_rows_make(&state->rows, state->processes);
    snprintf(page->crumb.text, sizeof page->crumb.text, "Threads at %.20s",
             calendar_format(clock_read(CLOCK_REALTIME), CALENDAR_TIME).text);
}

static struct place place_of(const struct screen *screen, const json_t *frame)
{
    uint32_t file_id = frame ? profile_find_file(screen->profile, json_text_at(frame, "file")) : 0;
    if (!file_id || json_true_at(frame, "native"))
        return (struct place){0};
    struct place place = profile_file(screen->profile, file_id);
    place.line = (uint32_t)json_integer_at(frame, "line");
    return place;
}

static void add_row(struct screen *screen, const struct dump_row *row)
{
    struct list *list = &screen_page(screen)->list;
    bool wraps = dump_row_wraps(row);
    const char *rest = row->text;
    int indent = row->indent + 1;
    do {
        struct span piece = wraps
                                ? text_line(rest, MAX(LEAST_WIDTH, screen->area.width - indent - 1))
                                : span_of(rest);
        items_add(screen, (struct item){
                              .key = piece.size ? list->items.count + 1 : 0,
                              .draw = draw_row,
                              .text = list_keep(
                                  list, alloc_format("%*s%.*s", indent, "", (int)piece.size, rest)),
                              .place = place_of(screen, row->place),
                              .data = row,
                          });
        rest += piece.size;
        indent = row->indent + 1 + WRAP_INDENT;
    } while (*rest);
}

static void refresh(struct screen *screen, struct page *page)
{
    struct dump_page *state = page->state;
    if (!state->processes)
        take(screen, page);
    for (size_t i = 0; i < state->rows.all.count; i++)
        add_row(screen, &state->rows.all.items[i]);
}

static void draw(struct screen *screen, struct page *page, struct area area)
{
    (void)page;
    items_draw(screen, area);
    items_draw_empty(screen, area, "No Python process is being profiled now.");
}

static bool request(struct screen *screen, struct page *page, enum request request)
{
    struct dump_page *state = page->state;
    if (request != REQUEST_DUMP && request != REQUEST_VALUES)
        return false;
    state->locals ^= request == REQUEST_VALUES;
    close_page(page);
    screen_refresh(screen);
    return true;
}

const struct view dump_view = {
    .title = "Threads",
    .hints = "D again\tv values\tEnter drill down\t/ search\te edit\t",
    .state_size = sizeof(struct dump_page),
    .refresh = refresh,
    .draw = draw,
    .request = request,
    .close = close_page,
};
