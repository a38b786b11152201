/* What each line held when the tree's RSS or device memory was highest, or when device memory
 * ran out; and who had called it. */
#include "profile/query/gpu_use.h"
#include "profile/query/resident.h"
#include "tui/items.h"
#include "tui/rss_parts.h"
#include "tui/views/views.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    LEAST_LIST_ROWS = 3
};

struct peak_page {
    struct peak peak;
    bool is_open;
};

/* The page becomes each of these in turn, as far as the run has their figures. */
static const struct view gpu_oom_view, gpu_peak_view;
static const struct {
    const struct view *view;
    enum peak_moment moment;
} turns[] = {
    {&gpu_oom_view, MOMENT_GPU_OOM},
    {&gpu_peak_view, MOMENT_GPU_PEAK},
    {&peak_view, MOMENT_RSS_PEAK},
};

static size_t turn_of(const struct page *page)
{
    size_t turn = 0;
    while (turns[turn].view != page->view)
        turn++;
    return turn;
}

/* Takes the first turn from that one on which has figures. The last says so if it has none. */
static void take_turn(const struct screen *screen, struct page *page, size_t turn)
{
    while (turn + 1 < COUNT_OF(turns) &&
           !column_measured(turns[turn].view->columns[0], &screen->summary.basis))
        turn++;
    page->view = turns[turn].view;
    page->sheet = (struct sheet){0};
    snprintf(page->crumb.text, sizeof page->crumb.text, "%s", page->view->title);
}

static void draw_path(struct screen *screen, const struct item *item, struct pen *pen)
{
    const struct peak_path *path = item->data;
    int width = column_get(screen_page(screen)->view->columns[0])->width;
    struct pen figure = pen_take(pen, width + 3);
    if (item->share < 0.99)
        pen_format(&figure, STYLE_FAINT, "%*.0f", width + 1, (double)path->bytes / BYTES_PER_MB);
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
    struct peak_page *state = page->state;
    struct peak *peak = &state->peak;
    if (!state->is_open)
        take_turn(screen, page, 0);
    state->is_open = true;
    peak_query(peak, screen->profile, &screen->query, turns[turn_of(page)].moment);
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
            item.share = (double)path->bytes / (double)line->amount;
            ARRAY_PUSH(page->list.items, item);
        }
    }
}

static void draw_lines(struct screen *screen, struct area area)
{
    sheet_draw_places(screen, area, "SOURCE");
    items_draw_empty(screen, area, "No line held as much as 1 MB then.");
}

static void draw_rss(struct screen *screen, struct page *page, struct area area)
{
    const struct rss_peak *rss = &((const struct peak_page *)page->state)->peak.rss;
    if (!rss->bytes) {
        items_draw_empty(screen, area, "Resident memory by line is not measured. ? says why.");
        return;
    }
    char label[64];
    snprintf(label, sizeof label, "RSS at %.20s",
             period_time(&screen->run, rss->time_ns, CALENDAR_TIME).text);
    rss_parts_draw(screen, &area, label, &rss->parts, rss->bytes);
    draw_lines(screen, area);
}

static struct pen next_row(const struct screen *screen, struct area *area)
{
    return pen_at(&screen->theme, area_take_top(area, area->height > LEAST_LIST_ROWS), 0);
}

static void draw_gpu(struct screen *screen, struct page *page, struct area area)
{
    const struct peak_page *state = page->state;
    char *title = peak_gpu_title(&state->peak, screen->profile, turns[turn_of(page)].moment);
    struct pen pen = next_row(screen, &area);
    pen_format(&pen, STYLE_STRONG, " %s", title);
    free(title);
    struct gpu_failures failures = gpu_use_failures(screen->profile, &screen->query);
    if (page->view == &gpu_oom_view && failures.latest) {
        pen = next_row(screen, &area);
        pen_format(
            &pen, STYLE_WARNING, " %s asked for %s at %s",
            catalog_where(&screen->catalog, profile_line(screen->profile, failures.line_id)).text,
            cell_bytes((double)failures.latest->size, false).text,
            period_time(&screen->run, failures.latest->start_ns, CALENDAR_TIME).text);
    }
    draw_lines(screen, area);
}

static bool request(struct screen *screen, struct page *page, enum request request)
{
    if (request != REQUEST_PEAK)
        return false;
    size_t next = turn_of(page) + 1;
    if (next == COUNT_OF(turns)) {
        screen_pop(screen);
        return true;
    }
    take_turn(screen, page, next);
    list_free(&page->list);
    page->list = (struct list){0};
    screen_refresh(screen);
    return true;
}

static void close_page(struct page *page)
{
    peak_free(&((struct peak_page *)page->state)->peak);
}

#define PEAK_VIEW(its_title, column, first_hint, its_draw)                                         \
    {                                                                                              \
        .title = (its_title),                                                                      \
        .hints = first_hint "Enter drill down\t" HINT_SOURCE "e edit\ta all code\t/ search\t",     \
        .state_size = sizeof(struct peak_page),                                                    \
        .columns = (const enum column_id[]){column, COLUMN_COUNT}, .flags = VIEW_OF_PEAK,          \
        .refresh = refresh, .draw = (its_draw), .request = request, .close = close_page,           \
    }

static const struct view gpu_oom_view =
    PEAK_VIEW("Out of GPU memory", COLUMN_GPU_AT_OOM, "p GPU peak\t", draw_gpu);
static const struct view gpu_peak_view =
    PEAK_VIEW("GPU peak", COLUMN_GPU_AT_PEAK, "p RSS peak\t", draw_gpu);
const struct view peak_view = PEAK_VIEW("Peak", COLUMN_AT_PEAK, "", draw_rss);
