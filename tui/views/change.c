/* The window in view against the time before it, line by line. */
#include "profile/query/change.h"

#include "tui/items.h"
#include "tui/views/diff.h"

#include <stdlib.h>

static void draw_row(struct screen *screen, const struct item *item, struct pen *pen)
{
    const struct diff_row *row = item->data;
    diff_draw_change(pen, screen->measure, &row->changes[screen->measure]);
    items_draw_where(screen, item->place, screen_page(screen)->sheet.where_width, pen);
    items_draw_statement(screen, item->place, pen);
}

static void refresh(struct screen *screen, struct page *page)
{
    struct change *change = page->state;
    change_query(change, screen->profile, &screen->query);
    for (size_t i = 0; i < change->lines.count; i++) {
        const struct diff_row *row = &change->lines.items[i];
        uint32_t line_id = profile_find_line(screen->profile, row->after.file_id, row->after.line);
        if (row->changes[screen->measure].verdict > DIFF_SAME)
            items_add(screen, (struct item){.key = list_key(0, line_id),
                                            .draw = draw_row,
                                            .place = row->after,
                                            .line_id = line_id,
                                            .data = row});
    }
    diff_sort_items(&page->list, screen->measure);
}

static void draw(struct screen *screen, struct page *page, struct area area)
{
    const struct change *change = page->state;
    if (basis_seconds(&change->before) <= 0) {
        items_draw_empty(screen, area,
                         "Nothing lies before this window. w, [ or t choose another.");
        return;
    }
    struct pen pen = pen_at(&screen->theme, area_take_top(&area, area.height > 4), 0);
    pen_format(&pen, STYLE_PLAIN, " %s, against ", period_range(&screen->run, &change->after).text);
    pen_text(&pen, STYLE_PLAIN, period_range(&screen->run, &change->before).text);
    diff_draw_heading(screen, &area, "WHERE", "SOURCE");
    pen = pen_at(&screen->theme, area_take_top(&area, area.height > 2), 0);
    diff_draw_change(&pen, screen->measure, &change->totals[screen->measure]);
    pen_text(&pen, STYLE_STRONG, "all lines");
    items_draw(screen, area);
    items_draw_empty(screen, area, "Nothing has changed in this measure. s shows the next.");
}

static bool request(struct screen *screen, struct page *page, enum request request)
{
    const struct change *change = page->state;
    if (request == REQUEST_COMPARE) {
        screen_pop(screen);
        return true;
    }
    if (!diff_choose_measure(screen, request, change->totals, DIFF_NET))
        return false;
    screen_refresh(screen);
    return true;
}

static void close_page(struct page *page)
{
    free(((struct change *)page->state)->lines.items);
}

const struct view change_view = {
    .title = "Against the time before",
    .hints = "s next measure\tEnter drill down\t" HINT_SOURCE,
    .state_size = sizeof(struct change),
    .refresh = refresh,
    .draw = draw,
    .request = request,
    .close = close_page,
};
