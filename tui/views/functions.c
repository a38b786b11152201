/* Functions, with their own cost and their total with all that they call. */
#include "tui/items.h"
#include "tui/views/views.h"

static const enum column_id columns[] = {
    COLUMN_TOTAL_CPU, COLUMN_TOTAL_WALL, COLUMN_CPU,  COLUMN_PYTHON,    COLUMN_NATIVE,
    COLUMN_SYSTEM,    COLUMN_WAIT,       COLUMN_GPU,  COLUMN_GPU_IDLE,  COLUMN_GPU_MEMORY,
    COLUMN_NET,       COLUMN_ALLOC,      COLUMN_COPY, COLUMN_CPU_TREND, COLUMN_COUNT,
};

static void draw_function(struct screen *screen, const struct item *item, struct pen *pen)
{
    sheet_draw_cells(screen, item, pen);
    items_draw_where(screen, item->place, screen_page(screen)->sheet.where_width, pen);
    pen_fit(pen, item->place.yours ? STYLE_STRONG : STYLE_PLAIN,
            catalog_function(&screen->catalog, item->place).text);
}

static struct item function_item(struct table *table, struct row *row, uint32_t section)
{
    return (struct item){.key = list_key(section, row->id),
                         .draw = draw_function,
                         .place = row->place,
                         .row = row,
                         .table = table};
}

static void refresh(struct screen *screen, struct page *page)
{
    table_query_unsorted(page->state, screen->profile, &screen->query, TABLE_FUNCTIONS);
    items_add_sorted(screen, page->state, function_item);
}

static void draw(struct screen *screen, struct page *page, struct area area)
{
    (void)page;
    sheet_draw_places(screen, area, "FUNCTION");
    items_draw_empty(screen, area, "No function has had any cost in this window.");
}

static bool request(struct screen *screen, struct page *page, enum request request)
{
    const struct item *item = list_selected(&page->list);
    if (request != REQUEST_ENTER || !item)
        return false;
    if (item->place.kind == FRAME_PYTHON)
        screen_push(screen, &source_view, item);
    else
        screen_say(screen, STYLE_PLAIN, "This is not a Python function; Lines has its details");
    return true;
}

const struct view functions_view = {
    .title = "Functions",
    .hints = "Enter its lines\ts sort\t/ search\ta all code\tw window\tSpace pause\t\\ filter\t"
             "r reduced\te edit\t",
    .state_size = sizeof(struct table),
    .columns = columns,
    .rows = TABLE_FUNCTIONS,
    .flags = VIEW_SORTED,
    .refresh = refresh,
    .draw = draw,
    .request = request,
    .close = items_close_table,
};
