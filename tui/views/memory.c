/* The footprint over time, and the lines that leak, hold, churn and copy. */
#include "tui/chart.h"
#include "tui/items.h"
#include "tui/rss_parts.h"
#include "tui/views/detail_facts.h"

#include <stdlib.h>
#include <sys/param.h>

enum section {
    SECTION_LEAKS,
    SECTION_GPU_LEAKS,
    SECTION_GPU,
    SECTION_GPU_PEAK,
    SECTION_RESIDENT,
    SECTION_FIRST_TOUCHED,
    SECTION_NET,
    SECTION_HELD,
    SECTION_CHURN,
    SECTION_COPIES,
};

enum {
    CHART_FROM_ROWS = 12
};

struct memory_page {
    /* From the start of the run to the window's end. */
    struct table so_far;
    struct summary footprint;
    struct leak_stories leaks;
};

static const enum column_id columns[] = {
    COLUMN_RESIDENT,      COLUMN_NET,
    COLUMN_PEAK,          COLUMN_ALLOC,
    COLUMN_PYTHON_MEMORY, COLUMN_COPY,
    COLUMN_MEMORY_TREND,  COLUMN_GPU_MEMORY,
    COLUMN_GPU_PEAK,      COLUMN_GPU_MEMORY_TREND,
    COLUMN_COUNT,
};

static void draw_evidence(struct screen *screen, const struct item *item, struct pen *pen)
{
    (void)screen;
    pen_take(pen, 3);
    detail_facts_draw_leak(pen, item->data);
}

static void draw_types(struct screen *screen, const struct item *item, struct pen *pen)
{
    pen_take(pen, 3);
    pen_fit(pen, STYLE_PLAIN,
            leak_story_types(item->data, screen->profile, OBJECT_TYPES_KEPT).text);
}

static struct row *row_of(const struct table *table, uint32_t line_id)
{
    for (size_t at = 0; at < table->count; at++)
        if (table_row_in_any_order(table, at)->id == line_id)
            return table_row_in_any_order(table, at);
    return NULL;
}

static void add_leaks(struct screen *screen, struct page *page)
{
    struct memory_page *state = page->state;
    leak_stories_query(&state->leaks, screen->profile, &screen->query);
    list_add_title(&page->list, state->leaks.all.count > 0 ? "Likely leaks" : "No likely leak");
    size_t first = page->list.items.count;
    for (size_t i = 0; i < state->leaks.all.count; i++) {
        const struct leak_story *story = &state->leaks.all.items[i];
        /* One that is over may have no row in the window. */
        bool is_past = story->state != LEAK_GROWING && screen->query.window != WINDOW_WHOLE_RUN;
        struct table *table = is_past ? &state->so_far : &screen->lines;
        struct row *row = row_of(table, story->leak.line_id);
        if (!row || !items_add(screen, items_of_line(table, row,
                                                     story->leak.on_gpu ? SECTION_GPU_LEAKS
                                                                        : SECTION_LEAKS)))
            continue;
        ARRAY_PUSH(page->list.items, (struct item){.draw = draw_evidence, .data = story});
        if (!story->leak.on_gpu)
            ARRAY_PUSH(page->list.items, (struct item){.draw = draw_types, .data = story});
    }
    if (screen->query.label && !screen->filter.text[0] && page->list.items.count == first)
        page->list.items.items[first - 1].text = "No likely leak under this label";
}

static bool belongs_in(enum section section, const struct row *row)
{
    return section == SECTION_RESIDENT
               ? !row_is_first_touch(row, false)
               : section != SECTION_FIRST_TOUCHED || row_is_first_touch(row, false);
}

/* The rows with a positive figure, in order. They stay `table`'s. */
static struct table gather_top(const struct table *table, enum section section, enum column_id id)
{
    struct table top = {.basis = table->basis,
                        .rows = alloc_resize(NULL, table->count, sizeof(struct row *))};
    for (size_t i = 0; i < table->count; i++) {
        struct row *row = table_row_in_any_order(table, i);
        if (column_get(id)->value(row, &table->basis) > 0 && belongs_in(section, row) &&
            column_cell(id, row, &table->basis, true).text[0])
            top.rows[top.count++] = row;
    }
    column_sort(&top, id, false);
    return top;
}

static void add_top(struct screen *screen, enum section section, const char *title,
                    struct table *table, enum column_id id)
{
    struct list *list = &screen_page(screen)->list;
    int room = screen->filter.text[0] ? INT32_MAX : MAX(5, screen->area.height / 8);
    size_t before = list->items.count;
    struct table top = gather_top(table, section, id);
    list_add_title(list, title);
    for (size_t i = 0; i < top.count && room > 0; i++)
        room -= items_add(screen, items_of_line(table, top.rows[i], section));
    table_free(&top);
    if (list->items.count == before + 1)
        list->items.count = before;
}

/* The larger kind first. */
static void add_resident(struct screen *screen, struct table *lines)
{
    static const struct {
        enum section section;
        const char *title;
    } kinds[] = {
        {SECTION_RESIDENT, "Resident memory held by"},
        {SECTION_FIRST_TOUCHED, "Resident memory first touched by"},
    };
    bool swapped = row_is_first_touch(&(struct row){.cost = lines->basis.total}, false);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        add_top(screen, kinds[i ^ swapped].section, kinds[i ^ swapped].title, lines,
                COLUMN_RESIDENT);
}

static void add_gpu(struct screen *screen, struct table *lines)
{
    int64_t spare = lines->basis.total.values[METRIC_GPU_SPARE];
    char *title = alloc_format("GPU memory held; %s more is reserved but unused",
                               cell_bytes((double)spare, false).text);
    list_keep(&screen_page(screen)->list, title);
    add_top(screen, SECTION_GPU, spare ? title : "GPU memory held", lines, COLUMN_GPU_MEMORY);
    add_top(screen, SECTION_GPU_PEAK, "Top by peak of GPU memory", lines, COLUMN_GPU_PEAK);
}

static void refresh(struct screen *screen, struct page *page)
{
    struct memory_page *state = page->state;
    const struct basis *basis = &screen->summary.basis;
    struct query so_far = screen->query;
    so_far.window = screen->period.held ? WINDOW_RANGE : WINDOW_WHOLE_RUN;
    so_far.from_ns = screen->run.start_ns;
    summary_query(&state->footprint, screen->profile, &so_far,
                  (size_t)MAX(1, MIN(screen->area.width - CHART_AXIS_WIDTH - 1, TREND_MAX_POINTS)));
    if (!(basis->measured & (MEASURED_MEMORY | MEASURED_RESIDENT | MEASURED_GPU_MEMORY)))
        return;

    struct table *lines = &screen->lines;
    table_query_unsorted(lines, screen->profile, &screen->query, TABLE_LINES);
    if (screen->query.window != WINDOW_WHOLE_RUN)
        table_query_unsorted(&state->so_far, screen->profile, &so_far, TABLE_LINES);
    add_leaks(screen, page);
    if (basis->measured & MEASURED_GPU_MEMORY)
        add_gpu(screen, lines);
    add_resident(screen, lines);
    if (!(basis->measured & MEASURED_MEMORY))
        return;
    if (screen->query.window == WINDOW_WHOLE_RUN) {
        add_top(screen, SECTION_NET, "Top by net memory", lines, COLUMN_NET);
    } else {
        add_top(screen, SECTION_NET, "Top by net memory in this window", lines, COLUMN_NET);
        add_top(screen, SECTION_HELD, "Top by net memory since the start", &state->so_far,
                COLUMN_NET);
    }
    struct cell rate = cell_bytes(basis_rate(basis, basis->total.values[METRIC_ALLOC]), false);
    add_top(screen, SECTION_CHURN,
            list_keep(&page->list, alloc_format("Churn: %s/s allocated in all", rate.text)), lines,
            COLUMN_ALLOC);
    if (basis->measured & MEASURED_COPY)
        add_top(screen, SECTION_COPIES, "Copies", lines, COLUMN_COPY);
}

static void draw_footprint(const struct screen *screen, const struct summary *footprint,
                           struct area area)
{
    const struct basis *basis = &footprint->basis;
    struct pen axis = pen_at(&screen->theme, area_take_bottom(&area, 1), 0);
    struct chart chart =
        chart_of(footprint->trend.memory, footprint->trend.count, BYTES_PER_MB, STYLE_MEMORY);
    chart_draw(&chart, &screen->theme, area, cell_bytes(chart.high, false).text, "0");
    pen_take(&axis, CHART_AXIS_WIDTH);
    pen_format(&axis, STYLE_FAINT, "00:00  footprint since the start%s",
               footprint->memory_is_rss ? ": RSS" : "");
    pen_right(&axis, STYLE_FAINT, period_clock(basis->to_ns - basis->from_ns).text,
              pen_room(&axis) - 1);
}

static void draw(struct screen *screen, struct page *page, struct area area)
{
    const struct memory_page *state = page->state;
    if (area.height >= CHART_FROM_ROWS && screen->run.processes > 0 && !screen->run.totals_only)
        draw_footprint(screen, &state->footprint, area_take_top(&area, area.height / 4));
    if (screen->summary.basis.measured & MEASURED_RESIDENT)
        rss_parts_draw(screen, &area, "RSS", &screen->summary.rss, screen->summary.rss.total);
    sheet_draw_places(screen, area, "SOURCE");
    items_draw_empty(screen, area, "Memory by line needs a launch by pytop, without --cpu-only.");
}

static void close_page(struct page *page)
{
    struct memory_page *state = page->state;
    table_free(&state->so_far);
    free(state->leaks.all.items);
}

const struct view memory_view = {
    .title = "Memory",
    .hints = "Enter drill down\t" HINT_SOURCE "w window\tm mark\t/ search\tSpace pause\t[ past\t",
    .state_size = sizeof(struct memory_page),
    .columns = columns,
    .flags = VIEW_OF_MEMORY,
    .refresh = refresh,
    .draw = draw,
    .close = close_page,
};
