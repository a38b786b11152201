/* What each line held when the tree's RSS was highest, and who had called it. */
#include "profile/query/resident.h"
#include "tui/items.h"
#include "tui/rss_parts.h"

#include <stdio.h>

static const enum column_id columns[] = {COLUMN_AT_PEAK, COLUMN_COUNT};

static void draw_path(struct screen *screen, const struct item *item, struct pen *pen)
{
    const struct peak_path *path = item->data;
    struct pen figure = pen_take(pen, column_get(COLUMN_AT_PEAK)->width + 3);
    if (item->share < 0.99)
        pen_format(&figure, STYLE_FAINT, "%*.0f", column_get(COLUMN_AT_PEAK)->width + 1,
                   (double)path->bytes / BYTES_PER_MB);
    for (size_t i = 0; i < path->depth; i++) {
        struct place place = profile_line(screen->profile, path->callers[i]);
        struct label where = catalog_where(&screen->catalog, place);
        /* Part of a number would be a wrong number. */
        if (pen_room(pen) <= (int)(strlen("  from ") + strlen(where.text))) {
            pen_text(pen, STYLE_FAINT, " …");
            return;
        }
        pen_text(pen, STYLE_FAINT, i ? ", from " : "  from ");
        pen_text(pen, place.yours ? STYLE_ACCENT : STYLE_FAINT, where.text);
        pen_text(pen, STYLE_PLAIN, " ");
        pen_fit(pen, STYLE_PLAIN, catalog_function(&screen->catalog, place).text);
    }
}

static void refresh(struct screen *screen, struct page *page)
{
    struct peak *peak = page->state;
    peak_query(peak, screen->profile, &screen->query);
    for (uint32_t i = 0; i < peak->lines.count; i++) {
        const struct peak_line *line = &peak->lines.items[i];
        if (!items_add(screen, items_of_line(&peak->table, line->row, 0)))
            continue;
        for (uint32_t rank = 0; rank < line->path_count; rank++) {
            const struct peak_path *path = &line->paths[rank];
            struct item item = items_leading_to(screen, path->callers[0], 0);
            item.key = list_key(rank + 1, line->row->id);
            item.draw = draw_path;
            item.data = path;
            item.share = (double)path->bytes / (double)line->row->cost.values[METRIC_AT_PEAK];
            ARRAY_PUSH(page->list.items, item);
        }
    }
}

static void draw(struct screen *screen, struct page *page, struct area area)
{
    const struct rss_peak *rss = &((const struct peak *)page->state)->rss;
    if (!rss->bytes) {
        items_draw_empty(screen, area, "Resident memory by line is not measured. ? says why.");
        return;
    }
    char label[64];
    snprintf(label, sizeof label, "RSS at %.20s",
             period_time(&screen->run, rss->time_ns, CALENDAR_TIME).text);
    rss_parts_draw(screen, &area, label, &rss->parts, rss->bytes);
    sheet_draw_places(screen, area, "SOURCE");
    items_draw_empty(screen, area, "No line held as much as 1 MB then.");
}

static bool request(struct screen *screen, struct page *page, enum request request)
{
    (void)page;
    if (request == REQUEST_PEAK)
        screen_pop(screen);
    return request == REQUEST_PEAK;
}

static void close_page(struct page *page)
{
    peak_free(page->state);
}

const struct view peak_view = {
    .title = "Peak",
    .hints = "Enter drill down\t" HINT_SOURCE "e edit\ta all code\t/ search\t",
    .state_size = sizeof(struct peak),
    .columns = columns,
    .flags = VIEW_OF_PEAK,
    .refresh = refresh,
    .draw = draw,
    .request = request,
    .close = close_page,
};
