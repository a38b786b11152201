/* The costliest lines of all files. */
#include "tui/items.h"

static void refresh(struct screen *screen, struct page *page)
{
    table_query(page->state, screen->profile, &screen->query, TABLE_LINES);
    items_add_sorted(screen, page->state, items_of_line);
}

static void draw(struct screen *screen, struct page *page, struct area area)
{
    (void)page;
    sheet_draw_places(screen, area, "SOURCE");
    items_draw_empty(screen, area, "No line has had any cost in this window.");
}

const struct view lines_view = {
    .title = "Lines",
    .hints = "Enter drill down\t/ search\ts sort\tr reduced\tw window\tSpace pause\t\\ filter\t"
             "a all code\tm mark\t[ past\te edit\to save\t",
    .state_size = sizeof(struct table),
    .columns = sheet_line_columns,
    .sorted = true,
    .refresh = refresh,
    .draw = draw,
    .close = items_close_table,
};
