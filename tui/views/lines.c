/* The costliest lines of all files. */
#include "profile/query/resident.h"
#include "tui/items.h"
#include "tui/views/detail_facts.h"

#include <sys/param.h>

enum {
    PREVIEW_FROM_ROWS = 38,
    PREVIEW_ROWS = 15,
    /* So that a list that grows and shrinks does not make it blink. */
    PREVIEW_SLACK_ROWS = 4,
    /* A line leads with a quarter of the RSS, so at most four stand above the CPU time. */
    MUCH_MEMORY_PARTS = 4,
};

struct lines_page {
    /* Room that the list leaves empty tells more of the selected line. */
    struct detail_facts preview;
    bool previewing, preview_is_current;
};

static void refresh(struct screen *screen, struct page *page)
{
    struct lines_page *state = page->state;
    screen_query_lines(screen);
    int64_t much = MAX(RESIDENT_MUCH_BYTES, screen->summary.rss.total / MUCH_MEMORY_PARTS);
    page->steady.first_from_bytes = screen->sort_chosen ? 0 : much;
    items_add_sorted(screen, &screen->lines, items_of_line);
    state->preview_is_current = false;
}

static void draw_preview(struct screen *screen, struct lines_page *state, const struct item *item,
                         struct area area)
{
    if (!state->preview_is_current || state->preview.detail.own.id != item->line_id)
        detail_facts_refresh(&state->preview, screen, item->line_id);
    state->preview_is_current = true;
    struct pen pen = pen_at(&screen->theme, area_take_top(&area, 1), 0);
    pen_text(&pen, STYLE_STRONG, " The selected line ");
    pen_text(&pen, STYLE_FAINT, "with all that it calls ");
    pen_repeat(&pen, STYLE_FAINT, "─", pen_room(&pen) - 1);
    area_take_bottom(&area, 1);
    detail_facts_draw_brief(screen, &state->preview, area);
}

static void draw(struct screen *screen, struct page *page, struct area area)
{
    struct lines_page *state = page->state;
    const struct item *item = list_selected(&page->list);
    long spare = area.height - 1 - PREVIEW_ROWS - (long)page->list.items.count;
    state->previewing = item && area.height >= PREVIEW_FROM_ROWS &&
                        spare >= (state->previewing ? 0 : PREVIEW_SLACK_ROWS);
    if (state->previewing)
        draw_preview(screen, state, item, area_take_bottom(&area, PREVIEW_ROWS));
    sheet_draw_places(screen, area, "SOURCE");
    items_draw_empty(screen, area, "No line has had any cost in this window.");
}

static void close_page(struct page *page)
{
    struct lines_page *state = page->state;
    detail_facts_free(&state->preview);
}

const struct view lines_view = {
    .title = "Lines",
    .hints = "Enter drill down\t/ search\ts sort\tr reduced\tw window\tSpace pause\t\\ filter\t"
             "a all code\tu units\tc callees\tm mark\t[ past\te edit\to save\t",
    .state_size = sizeof(struct lines_page),
    .flags = VIEW_SORTED | VIEW_USUAL_COLUMNS | VIEW_WITH_CALLEES,
    .refresh = refresh,
    .draw = draw,
    .close = close_page,
};
