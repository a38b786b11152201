#include "tui/sheet.h"

#include "base/text.h"
#include "profile/query/leaks.h"
#include "profile/query/resident.h"
#include "profile/query/sparkline.h"
#include "tui/items.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#define DEMAND_PERIOD_NS (5 * NS_PER_S)

enum {
    GUTTER = 1,
    FUNCTION_FROM_WIDTH = 170,
    CALLER_FUNCTION_FROM_WIDTH = 140,
    /* An empty column is shown only if it leaves the text this much more than it asked for. */
    SPARE_COLUMNS = 10,
    LEAK_RATE_FROM_ROOM = 50,
    PRESSING_PERCENT = 10,
    PRESSING_MB_PER_S = 100,
    SHARE_WIDTH = 5,
    LEAST_FOLDER_WIDTH = 7,
};

_Static_assert(COLUMN_COUNT <= CHAR_BIT * sizeof(unsigned), "a set of columns is one word");

static const enum style styles[] = {
    [HUE_PLAIN] = STYLE_PLAIN,   [HUE_PYTHON] = STYLE_PYTHON, [HUE_NATIVE] = STYLE_NATIVE,
    [HUE_SYSTEM] = STYLE_SYSTEM, [HUE_WAIT] = STYLE_WAIT,     [HUE_GPU] = STYLE_GPU,
    [HUE_MEMORY] = STYLE_MEMORY, [HUE_COPY] = STYLE_COPY,
};

enum style sheet_style(enum column_hue hue)
{
    return styles[hue];
}

static bool has(unsigned set, enum column_id id)
{
    return set & 1U << id;
}

static int width_of(const struct screen *screen, enum column_id id)
{
    return column_width_in(screen->unit, id);
}

static bool is_trend(enum column_id id)
{
    return column_get(id)->format == NULL;
}

/* The page's own columns from the left; COLUMN_COUNT after the last. */
static enum column_id column_at(const struct page *page, size_t index)
{
    if (page_is(page, VIEW_USUAL_COLUMNS))
        return index < COLUMN_USUAL_COUNT ? (enum column_id)index : COLUMN_COUNT;
    return page->view->columns[index];
}

static bool page_has(const struct page *page, enum column_id id)
{
    for (size_t i = 0; column_at(page, i) != COLUMN_COUNT; i++)
        if (column_at(page, i) == id)
            return true;
    return false;
}

enum column_id sheet_order(const struct screen *screen)
{
    return column_applies(screen->sort, screen_page(screen)->view->rows) ? screen->sort
                                                                         : COLUMN_CPU;
}

/* The page's columns, after the one that it is sorted by if that is not among them. */
static size_t list_columns(const struct screen *screen, enum column_id ids[static COLUMN_COUNT])
{
    const struct page *page = screen_page(screen);
    enum column_id order = sheet_order(screen);
    size_t count = 0;
    if (page_is(page, VIEW_SORTED) && order != COLUMN_CPU && !page_has(page, order))
        ids[count++] = order;
    for (size_t i = 0; column_at(page, i) != COLUMN_COUNT; i++)
        ids[count++] = column_at(page, i);
    return count;
}

enum column_id sheet_next_order(const struct screen *screen, int direction)
{
    enum column_id ids[COLUMN_COUNT + 1] = {COLUMN_CPU};
    int count = 1, current = 0;
    enum column_id id;
    for (size_t i = 0; (id = column_at(screen_page(screen), i)) != COLUMN_COUNT; i++) {
        if (id == COLUMN_CPU || is_trend(id) || !column_measured(id, &screen->summary.basis))
            continue;
        if (id == sheet_order(screen))
            current = count;
        ids[count++] = id;
    }
    return ids[(current + count + direction) % count];
}

/* A sparkline is as full as the column that it follows. */
static enum column_id figure_of(enum column_id id)
{
    if (id == COLUMN_GPU_MEMORY_TREND)
        return COLUMN_GPU_MEMORY;
    return id == COLUMN_CPU_TREND ? COLUMN_CPU : id == COLUMN_MEMORY_TREND ? COLUMN_NET : id;
}

static void note_demand(struct sheet *sheet, struct demand demand)
{
    struct demand *records[] = {&sheet->recent, &sheet->lasting};
    for (size_t i = 0; i < COUNT_OF(records); i++) {
        records[i]->filled |= demand.filled;
        records[i]->pressing |= demand.pressing;
        records[i]->news |= demand.news;
        records[i]->where = MAX(records[i]->where, demand.where);
        records[i]->function = MAX(records[i]->function, demand.function);
    }
}

static void age_demand(struct sheet *sheet, int64_t now_ns)
{
    if (now_ns - sheet->renewed_ns < DEMAND_PERIOD_NS)
        return;
    sheet->lasting = sheet->recent;
    sheet->recent = (struct demand){0};
    sheet->renewed_ns = now_ns;
}

static unsigned pressing_columns(const struct item *item)
{
    const struct basis *basis = &item->table->basis;
    double system = column_get(COLUMN_SYSTEM)->value(item->row, basis);
    double cpu = column_get(COLUMN_CPU)->value(item->row, basis);
    bool kernel = system >= PRESSING_PERCENT || (system >= 1 && 2 * system > cpu && item->row->hot);
    bool churn = item->table->kind != TABLE_RELATED && item->row->hot &&
                 table_time_share(item->table, item->row) < 0.1 &&
                 !column_cell(COLUMN_COPY, item->row, basis, true).text[0];
    bool copies = column_get(COLUMN_COPY)->value(item->row, basis) >= PRESSING_MB_PER_S;
    bool large = item->row->cost.values[METRIC_RESIDENT] >= RESIDENT_MUCH_BYTES;
    return (unsigned)large << COLUMN_RESIDENT | (unsigned)kernel << COLUMN_SYSTEM |
           (unsigned)copies << COLUMN_COPY | (unsigned)churn << COLUMN_ALLOC;
}

static void note_filled(struct screen *screen, const enum column_id *ids, size_t count)
{
    struct page *page = screen_page(screen);
    for (size_t i = page->list.top; i < list_end(&page->list); i++) {
        const struct item *item = &page->list.items.items[i];
        /* Start-up is all kernel time and allocation, and soon over. */
        if (item->row && basis_seconds(&item->table->basis) >= 1)
            note_demand(&page->sheet, (struct demand){.pressing = pressing_columns(item)});
        for (size_t c = 0; item->row && c < count; c++) {
            enum column_id id = figure_of(ids[c]);
            if (column_get(id)->has_news && column_get(id)->has_news(item->row))
                note_demand(&page->sheet, (struct demand){.news = 1U << id, .filled = 1U << id});
            if (!has(page->sheet.recent.filled, ids[c]) &&
                column_measured(id, &item->table->basis) &&
                column_cell_in(screen->unit, id, item->row, &item->table->basis, true).text[0])
                note_demand(&page->sheet, (struct demand){.filled = 1U << ids[c]});
        }
    }
}

static int drop_order(const struct screen *screen, enum column_id id)
{
    const struct page *page = screen_page(screen);
    if (page_is(page, VIEW_SORTED) && id == sheet_order(screen))
        return INT_MIN;
    int order = column_get(id)->drop_order;
    if (!column_measured(id, &screen->summary.basis))
        return order + 2000;
    /* Idle time and device memory mean little without it. */
    if (id == COLUMN_GPU && column_measured(COLUMN_GPU_IDLE, &screen->summary.basis))
        order = column_get(COLUMN_GPU_IDLE)->drop_order;
    /* The news of a minor row must not push out what explains a costly one. */
    if (id == COLUMN_RESIDENT && !has(page->sheet.lasting.pressing, id) &&
        !page_is(page, VIEW_OF_MEMORY))
        order = column_get(COLUMN_COPY)->drop_order + 1;
    else if (order > column_get(COLUMN_GPU)->drop_order && !has(page->sheet.lasting.pressing, id))
        order += 100;
    return has(page->sheet.lasting.filled, id) ? order : order + 1000;
}

static bool is_clutter(const struct screen *screen, enum column_id id)
{
    const struct page *page = screen_page(screen);
    /* It would chart the line's own time beside figures that are not. */
    if (id == COLUMN_CPU_TREND && screen->with_callees && page_is(page, VIEW_WITH_CALLEES))
        return true;
    /* Where a column is to be expected, it says that it is not measured. */
    if (!column_measured(id, &screen->summary.basis))
        return !page_is(page, VIEW_USUAL_COLUMNS | VIEW_OF_MEMORY) ||
               column_is_foreign(id, &screen->summary.basis);
    return column_get(id)->has_news && !has(page->sheet.lasting.news, id) &&
           !page_is(page, VIEW_OF_MEMORY) && drop_order(screen, id) != INT_MIN &&
           !page->steady.memory_leads;
}

/* Takes the columns from the most important on, each if it still fits. */
static unsigned choose(const struct screen *screen, const enum column_id *ids, size_t count,
                       int room)
{
    unsigned shown = 0, considered = 0;
    for (size_t round = 0; round < count; round++) {
        enum column_id best = COLUMN_COUNT;
        for (size_t c = 0; c < count; c++)
            if (!has(considered, ids[c]) &&
                (best == COLUMN_COUNT || drop_order(screen, ids[c]) < drop_order(screen, best)))
                best = ids[c];
        considered |= 1U << best;
        if (round > 0 && is_clutter(screen, best))
            continue;
        int spare = has(screen_page(screen)->sheet.lasting.filled, best) ? 0 : SPARE_COLUMNS;
        if (width_of(screen, best) + 1 + spare <= room || round == 0) {
            shown |= 1U << best;
            room -= width_of(screen, best) + 1;
        }
    }
    return shown;
}

static void fill_trends(struct screen *screen, const struct list *list)
{
    struct row **rows = alloc_zeroed((size_t)list->area.height + 1, sizeof(struct row *));
    for (size_t i = list->top; i < list_end(list); i++) {
        const struct item *lacking = &list->items.items[i];
        if (!lacking->row || lacking->row->trend)
            continue;
        size_t count = 0;
        for (size_t at = list->top; at < list_end(list); at++)
            if (list->items.items[at].table == lacking->table)
                rows[count++] = list->items.items[at].row;
        table_fill_trends(lacking->table, screen->profile, rows, count, COLUMN_TREND_POINTS);
    }
    free(rows);
}

static float highest_cpu(const struct list *list)
{
    float high = 0;
    for (size_t i = list->top; i < list_end(list); i++) {
        const struct row *row = list->items.items[i].row;
        for (size_t step = 0; row && row->trend && step < row->trend->count; step++)
            high = MAX(high, row->trend->cpu[step]);
    }
    return high;
}

static void draw_column_title(const struct screen *screen, enum column_id id, struct pen *pen)
{
    struct cell title = column_title_in(screen->unit, id);
    enum column_id order =
        page_is(screen_page(screen), VIEW_SORTED) ? sheet_order(screen) : COLUMN_COUNT;
    /* CPU time is the sum of three columns, unless it has one of its own. */
    bool part = order == COLUMN_CPU && id <= COLUMN_SYSTEM &&
                !has(screen_page(screen)->sheet.shown, COLUMN_CPU);
    part |= id == COLUMN_RESIDENT && screen_page(screen)->steady.memory_leads;
    enum style style = id == order || part ? STYLE_HEADING_SORTED : STYLE_HEADING;
    struct pen cell = pen_take(pen, width_of(screen, id) + 1);
    pen_clear(&cell, style);
    if (is_trend(id))
        pen_text(&cell, style, title.text);
    else
        pen_right(&cell, style, title.text, width_of(screen, id));
    if (id == order)
        pen_text(&cell, style, screen->inverted ? "▲" : "▼");
}

struct pen sheet_begin(struct screen *screen, struct area *area, int text_width)
{
    struct page *page = screen_page(screen);
    struct sheet *sheet = &page->sheet;
    enum column_id ids[COLUMN_COUNT];
    size_t count = list_columns(screen, ids);
    sheet->heading = area_take_top(area, area->height > 1);
    list_place(&page->list, *area);
    note_filled(screen, ids, count);
    text_width += page_is(page, VIEW_SHARES) ? SHARE_WIDTH + 1 : 0;
    sheet->shown = choose(screen, ids, count, area->width - GUTTER - 1 - text_width);
    if (has(sheet->shown, COLUMN_CPU_TREND) || has(sheet->shown, COLUMN_MEMORY_TREND) ||
        has(sheet->shown, COLUMN_GPU_MEMORY_TREND))
        fill_trends(screen, &page->list);
    sheet->cpu_high = highest_cpu(&page->list);

    age_demand(sheet, screen->run.now_ns);

    struct pen pen = pen_at(&screen->theme, sheet->heading, 0);
    pen_clear(&pen, STYLE_HEADING);
    pen_take(&pen, GUTTER);
    if (page_is(page, VIEW_SHARES))
        pen_text(&pen, STYLE_HEADING_SORTED, "SHARE ");
    for (size_t c = 0; c < count; c++)
        if (has(sheet->shown, ids[c]))
            draw_column_title(screen, ids[c], &pen);
    pen_take(&pen, 1);
    return pen;
}

/* A name that several files share is shown whole, with enough of its folder to tell which. */
static int where_demand(struct catalog *catalog, struct place place, int screen_width)
{
    int whole = text_width(span_of(catalog_where(catalog, place).text));
    int bare = catalog_where_least_width(catalog, place);
    int least = whole > bare ? bare + (place.yours ? LEAST_FOLDER_WIDTH : 0) : 0;
    int usual = screen_width / (place.yours ? 4 : 5);
    return MIN(whole, MAX(usual, least));
}

void sheet_measure_places(struct screen *screen, struct area area)
{
    struct page *page = screen_page(screen);
    struct sheet *sheet = &page->sheet;
    list_place(&page->list, area);
    for (size_t i = page->list.top; i < list_end(&page->list); i++) {
        struct place place = page->list.items.items[i].place;
        if (!place.file)
            continue;
        int function = place.kind == FRAME_PYTHON ? text_width(span_of(place.function)) : 0;
        int where = where_demand(&screen->catalog, place, area.width);
        note_demand(sheet, (struct demand){.where = where, .function = function});
    }
    sheet->where_width = MAX(8, MIN(sheet->lasting.where, area.width / 2));
}

void sheet_draw_title(struct pen *heading, const char *title, int width)
{
    struct pen cell = pen_take(heading, width + 2);
    pen_text(&cell, STYLE_HEADING, title);
}

struct pen sheet_draw_places(struct screen *screen, struct area area, const char *title)
{
    const struct page *page = screen_page(screen);
    struct sheet *sheet = &screen_page(screen)->sheet;
    struct area rows = area;
    area_take_top(&rows, rows.height > 1);
    sheet_measure_places(screen, rows);
    sheet->function_width = 0;
    int function_from =
        page_is(page, VIEW_OF_CALLS) ? CALLER_FUNCTION_FROM_WIDTH : FUNCTION_FROM_WIDTH;
    bool of_functions = page->view->rows == TABLE_FUNCTIONS;
    if (area.width >= function_from && !of_functions)
        sheet->function_width = MAX(8, MIN(sheet->lasting.function, area.width / 9));
    int text_width = MAX(22, MIN(48, area.width / (of_functions ? 4 : 3)));

    struct pen pen =
        sheet_begin(screen, &area, sheet->where_width + 2 + sheet->function_width + text_width);
    sheet_draw_title(&pen, "WHERE", sheet->where_width);
    if (sheet->function_width > 0)
        sheet_draw_title(&pen, "FUNCTION", sheet->function_width);
    pen_text(&pen, STYLE_HEADING, title);
    if (page->steady.memory_leads)
        pen_right(&pen, STYLE_HEADING, "by RES, CPU▼ ", pen_room(&pen));
    else if (page_is(page, VIEW_SORTED) && !has(sheet->shown, sheet_order(screen)))
        pen_right(&pen, STYLE_HEADING, screen->inverted ? "by CPU▲ " : "by CPU▼ ", pen_room(&pen));
    items_draw(screen, area);
    return pen;
}

static void draw_share(const struct item *item, struct pen *pen)
{
    struct pen cell = pen_take(pen, SHARE_WIDTH + 1);
    /* Net memory can have parts that are negative, or larger than the whole. */
    if (item->share >= 0.01 && item->share < 1.005)
        pen_format(&cell, STYLE_STRONG, "%*.0f%%", SHARE_WIDTH - 1, 100 * item->share);
}

void sheet_draw_cells(struct screen *screen, const struct item *item, struct pen *pen)
{
    enum column_id ids[COLUMN_COUNT];
    size_t count = list_columns(screen, ids);
    pen->hot = item->row && item->row->hot && item->place.file;
    pen_right(pen, STYLE_HOT, pen->hot && screen->theme.palette == PALETTE_NONE ? "*" : "", GUTTER);
    if (page_is(screen_page(screen), VIEW_SHARES))
        draw_share(item, pen);
    for (size_t c = 0; c < count; c++) {
        if (!has(screen_page(screen)->sheet.shown, ids[c]))
            continue;
        struct cell cell = {0};
        if (column_get(ids[c])->needs & item->unmeasured)
            cell.text[0] = '-';
        else if (item->row)
            cell = column_cell_in(screen->unit, ids[c], item->row, &item->table->basis,
                                  screen->theme.ascii);
        bool measured = strcmp(cell.text, "-") != 0;
        if (ids[c] == COLUMN_CPU_TREND && measured && cell.text[0] && item->row && item->row->trend)
            sparkline_write(cell.text, item->row->trend->cpu, item->row->trend->count, 0,
                            screen_page(screen)->sheet.cpu_high, screen->theme.ascii);
        /* The highest bar would run into the row above. */
        for (char *bar = cell.text; (bar = strstr(bar, "█"));)
            bar = mempcpy(bar, "▇", strlen("▇"));
        pen_right(pen, measured ? styles[column_get(ids[c])->hue] : STYLE_FAINT, cell.text,
                  width_of(screen, ids[c]));
        pen_take(pen, 1);
    }
    pen_take(pen, 1);
}

void sheet_draw_leak(const struct row *row, struct pen *pen)
{
    if (!row || !(row_leaks(row, false) || row_leaks(row, true)))
        return;
    struct leak leak = {.on_gpu = row_leaks(row, true)};
    leak.bytes_per_s = leak.on_gpu ? row->gpu_leak_bytes_per_s : row->leak_bytes_per_s;
    char text[64];
    if (pen_room(pen) >= LEAK_RATE_FROM_ROOM)
        snprintf(text, sizeof text, " %s %s/s ", leak_noun(&leak),
                 cell_bytes(leak.bytes_per_s, true).text);
    else
        snprintf(text, sizeof text, " %s", leak_noun(&leak));
    struct pen end = pen_take_end(pen, (int)strlen(text));
    pen_text(&end, STYLE_WARNING, text);
}

bool sheet_order_at(const struct screen *screen, int y, int x, enum column_id *id)
{
    const struct page *page = screen_page(screen);
    if (!page_is(page, VIEW_SORTED) || !area_contains(page->sheet.heading, y, x))
        return false;
    enum column_id ids[COLUMN_COUNT];
    size_t count = list_columns(screen, ids);
    x -= page->sheet.heading.x + GUTTER;
    for (size_t c = 0; c < count; c++) {
        if (has(page->sheet.shown, ids[c]) && (x -= width_of(screen, ids[c]) + 1) < 0) {
            *id = figure_of(ids[c]);
            return true;
        }
    }
    return false;
}
