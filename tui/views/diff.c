#include "tui/views/diff.h"

#include "profile/query/diff.h"
#include "tui/items.h"
#include "tui/views/views.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FIGURE_WIDTH = 9,
    CHANGE_WIDTH = 11,
    PERCENT_WIDTH = 7,
    TOTALS_FROM_ROWS = 16,
};

static const enum style verdict_styles[] = {
    [DIFF_UNMEASURED] = STYLE_FAINT, [DIFF_SAME] = STYLE_FAINT, [DIFF_NOISE] = STYLE_FAINT,
    [DIFF_BETTER] = STYLE_GOOD,      [DIFF_WORSE] = STYLE_HOT,
};

static bool is_real(const struct diff_change *change)
{
    return change->verdict == DIFF_BETTER || change->verdict == DIFF_WORSE;
}

void diff_draw_change(struct pen *pen, enum diff_measure measure, const struct diff_change *change)
{
    struct diff_text text = diff_describe(measure, change);
    pen_right(pen, STYLE_PLAIN, text.before, FIGURE_WIDTH);
    pen_right(pen, STYLE_PLAIN, text.after, FIGURE_WIDTH);
    pen_right(pen, verdict_styles[change->verdict], text.change, CHANGE_WIDTH);
    pen_right(pen, verdict_styles[change->verdict], text.percent, PERCENT_WIDTH);
    pen_take(pen, 2);
}

void diff_draw_header(struct screen *screen, struct area *area)
{
    const struct diff *diff = screen->diff;
    struct pen pen = pen_at(&screen->theme, area_take_top(area, area->height > 5), 0);
    char *before = profile_short_command(profile_run(diff->before).command);
    char *after = profile_short_command(profile_run(diff->after).command);
    pen_text(&pen, STYLE_BADGE, " pytop ");
    pen_text(&pen, STYLE_HEADING, " diff ");
    pen_format(&pen, STYLE_STRONG, " %s", before);
    if (strcmp(before, after) != 0)
        pen_format(&pen, STYLE_STRONG, "  ›  %s", after);
    free(before);
    free(after);
    for (enum diff_measure measure = 0; measure < DIFF_MEASURE_COUNT; measure++) {
        bool chosen = measure == screen->measure;
        bool room = screen->area.height >= TOTALS_FROM_ROWS || (chosen && area->height > 5);
        if (!room || !diff_is_shown(&diff->totals[measure]))
            continue;
        pen = pen_at(&screen->theme, area_take_top(area, 1), 0);
        pen_format(&pen, chosen ? STYLE_HEADING_SORTED : STYLE_KEY, " %-6s",
                   diff_measure_title(measure));
        diff_draw_change(&pen, measure, &diff->totals[measure]);
    }
}

static void draw_row(struct screen *screen, const struct item *item, struct pen *pen)
{
    const struct diff_row *row = item->data;
    const struct page *page = screen_page(screen);
    struct catalog *catalog = row->after.file ? &screen->catalog : &screen->catalog_before;
    struct place place = row->after.file ? row->after : row->before;
    diff_draw_change(pen, screen->measure, &row->changes[screen->measure]);
    struct pen where = pen_take(pen, page->sheet.where_width);
    pen_fit_tail(&where, row->after.file ? STYLE_ACCENT : STYLE_FAINT,
                 catalog_where_within(catalog, place, pen_room(&where)).text);
    pen_take(pen, 2);
    if (!row->after.file)
        pen_text(pen, STYLE_FAINT, "(gone) ");
    struct source_line statement = catalog_statement(catalog, place);
    if (page->view->rows == TABLE_LINES && statement.text[0])
        pen_source(pen, statement, page->list.skipped);
    else
        pen_fit(pen, STYLE_PLAIN, place.function);
}

/* Real changes first, then by the size of the change. */
static int compare_items(const void *left, const void *right, void *measure)
{
    const struct diff_row *a = ((const struct item *)left)->data;
    const struct diff_row *b = ((const struct item *)right)->data;
    enum diff_measure chosen = *(enum diff_measure *)measure;
    const struct diff_change *x = &a->changes[chosen], *y = &b->changes[chosen];
    double difference = fabs(y->after - y->before) - fabs(x->after - x->before);
    if (is_real(x) != is_real(y))
        return is_real(x) ? -1 : 1;
    return difference > 0 ? 1 : difference < 0 ? -1 : (a > b) - (a < b);
}

void diff_sort_items(struct list *list, enum diff_measure measure)
{
    if (list->items.count > 0)
        qsort_r(list->items.items, list->items.count, sizeof(struct item), compare_items, &measure);
}

static bool is_wanted(struct screen *screen, const struct diff_row *row)
{
    const struct diff_change *change = &row->changes[screen->measure];
    const struct place *function = &screen_page(screen)->place;
    if (function->file && (!row->after.file || row->after.file_id != function->file_id ||
                           strcmp(row->after.function, function->function) != 0))
        return false;
    return screen->reduced ? is_real(change) : change->before != 0 || change->after != 0;
}

static void refresh(struct screen *screen, struct page *page)
{
    const struct diff *diff = screen->diff;
    bool lines = page->view->rows == TABLE_LINES;
    bool labels = page->view->rows == TABLE_LABELS;
    const struct diff_row *rows = labels  ? diff->labels.items
                                  : lines ? diff->lines.items
                                          : diff->functions.items;
    size_t count = labels ? diff->labels.count : lines ? diff->lines.count : diff->functions.count;
    for (size_t i = 0; i < count; i++)
        if (is_wanted(screen, &rows[i]))
            items_add(screen,
                      (struct item){.key = i + 1,
                                    .draw = draw_row,
                                    .text = rows[i].after.file ? NULL : rows[i].before.function,
                                    .place = rows[i].after,
                                    .data = &rows[i]});
    diff_sort_items(&page->list, screen->measure);
}

void diff_draw_heading(struct screen *screen, struct area *area, const char *where,
                       const char *what)
{
    struct pen heading = pen_at(&screen->theme, area_take_top(area, area->height > 1), 0);
    char change[32];
    snprintf(change, sizeof change, "%s▼", diff_measure_title(screen->measure));
    sheet_measure_places(screen, *area);
    pen_clear(&heading, STYLE_HEADING);
    pen_right(&heading, STYLE_HEADING, "BEFORE", FIGURE_WIDTH);
    pen_right(&heading, STYLE_HEADING, "AFTER", FIGURE_WIDTH);
    pen_right(&heading, STYLE_HEADING_SORTED, change, CHANGE_WIDTH);
    pen_take(&heading, PERCENT_WIDTH + 2);
    sheet_draw_title(&heading, where, screen_page(screen)->sheet.where_width);
    pen_text(&heading, STYLE_HEADING, what);
}

static void draw(struct screen *screen, struct page *page, struct area area)
{
    bool labels = page->view->rows == TABLE_LABELS;
    diff_draw_heading(screen, &area, labels ? "KIND" : "WHERE",
                      labels                            ? "LABEL"
                      : page->view->rows == TABLE_LINES ? "SOURCE"
                                                        : "FUNCTION");
    items_draw(screen, area);
    items_draw_empty(screen, area,
                     labels && !screen->diff->labels.count
                         ? "Labels are compared when both profiles have them."
                         : "Nothing has changed in this measure. s shows the next.");
}

bool diff_choose_measure(struct screen *screen, enum request request,
                         const struct diff_change *totals, enum diff_measure of_memory)
{
    const enum diff_measure named[] = {DIFF_CPU, of_memory, DIFF_WAIT};
    if (request >= REQUEST_SORT_CPU && request <= REQUEST_SORT_WALL) {
        screen->measure = named[request - REQUEST_SORT_CPU];
        return true;
    }
    if (request != REQUEST_SORT_NEXT && request != REQUEST_SORT_PREVIOUS)
        return false;
    int step = request == REQUEST_SORT_NEXT ? 1 : DIFF_MEASURE_COUNT - 1;
    do
        screen->measure = (screen->measure + step) % DIFF_MEASURE_COUNT;
    while (screen->measure != DIFF_CPU && totals[screen->measure].verdict == DIFF_UNMEASURED);
    return true;
}

static bool request(struct screen *screen, struct page *page, enum request request)
{
    const struct diff_change *totals = screen->diff->totals;
    bool only_rss = is_real(&totals[DIFF_RSS_PEAK]) && !is_real(&totals[DIFF_PEAK]);
    const struct item *item = list_selected(&page->list);
    if (request == REQUEST_ENTER && page->view->rows == TABLE_FUNCTIONS && item && item->place.file)
        screen_push(screen, &diff_lines_view, item);
    else if (request == REQUEST_REDUCED)
        screen->reduced = !screen->reduced;
    else if (!diff_choose_measure(screen, request, totals, only_rss ? DIFF_RSS_PEAK : DIFF_PEAK))
        return false;
    screen_refresh(screen);
    return true;
}

const struct view diff_functions_view = {
    .title = "Functions",
    .hints = "Enter its lines\ts next measure\tr only real changes\t/ search\te edit\t",
    .rows = TABLE_FUNCTIONS,
    .refresh = refresh,
    .draw = draw,
    .request = request,
};

const struct view diff_labels_view = {
    .title = "Labels",
    .hints = "s next measure\tr only real changes\t/ search\t",
    .rows = TABLE_LABELS,
    .refresh = refresh,
    .draw = draw,
    .request = request,
};

const struct view diff_lines_view = {
    .title = "Lines",
    .hints = "s next measure\tr only real changes\t/ search\te edit\t",
    .refresh = refresh,
    .draw = draw,
    .request = request,
};
