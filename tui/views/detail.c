/* The drill-down: one line or native function, who calls it, what it calls, and its threads. */
#include "tui/items.h"
#include "tui/views/detail_facts.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

enum section {
    SECTION_CALLERS,
    SECTION_ORIGINS,
    SECTION_LABELS,
    SECTION_CALLEES,
    SECTION_LEAVES,
    SECTION_THREADS,
    SECTION_COUNT
};

/* A smaller share is a stray sample or two. */
#define NOTABLE_SHARE 0.02
#define FEW_SAMPLES_NS (30 * NS_PER_MS)

struct detail_page {
    struct detail_facts facts;
    /* What orders the rows and gives their shares; it is kept once it has any amount. */
    enum column_id measure;
    bool measure_kept;
    /* The sections that show all their rows. */
    bool expanded[SECTION_COUNT];
};

static const enum column_id columns[] = {
    COLUMN_PYTHON,     COLUMN_NATIVE,   COLUMN_SYSTEM, COLUMN_WAIT,  COLUMN_GPU,  COLUMN_GPU_IDLE,
    COLUMN_GPU_MEMORY, COLUMN_RESIDENT, COLUMN_NET,    COLUMN_ALLOC, COLUMN_COPY, COLUMN_COUNT,
};

static void draw_thread(struct screen *screen, const struct item *item, struct pen *pen)
{
    const struct process *process = profile_process(screen->profile, item->row->id);
    sheet_draw_cells(screen, item, pen);
    struct pen where = pen_take(pen, screen_page(screen)->sheet.where_width + 2);
    if (process)
        pen_format(&where, STYLE_FAINT, pen_room(&where) > 12 ? "pid %" PRIu64 : "%" PRIu64,
                   process->pid);
    pen_fit(pen, STYLE_PLAIN, item->text);
}

static struct item thread_item(struct screen *screen, struct table *table, struct row *row)
{
    struct label name = items_thread_name(profile_process(screen->profile, row->id), row->thread);
    return (struct item){
        .key = list_key(SECTION_COUNT + row->id, row->thread),
        .draw = draw_thread,
        .text = list_keep(&screen_page(screen)->list, alloc_text(span_of(name.text))),
        .row = row,
        .table = table,
    };
}

static void draw_label(struct screen *screen, const struct item *item, struct pen *pen)
{
    sheet_draw_cells(screen, item, pen);
    struct pen kind = pen_take(pen, screen_page(screen)->sheet.where_width);
    pen_fit(&kind, STYLE_FAINT, profile_label(screen->profile, item->row->id).kind);
    pen_take(pen, 2);
    pen_fit_tail(pen, STYLE_STRONG, item->text);
}

static struct item item_of(struct screen *screen, enum section section, struct table *table,
                           struct row *row)
{
    if (section == SECTION_THREADS)
        return thread_item(screen, table, row);
    if (section != SECTION_LABELS)
        return items_of_line(table, row, section);
    return (struct item){.key = list_key(section, row->id),
                         .draw = draw_label,
                         .text = profile_label(screen->profile, row->id).name,
                         .row = row,
                         .table = table};
}

static void draw_more(struct screen *screen, const struct item *item, struct pen *pen)
{
    (void)screen;
    pen_format(pen, STYLE_FAINT, "   %s", item->text);
}

static double amount(const struct detail *detail, enum column_id measure, const struct row *row)
{
    return column_get(measure)->value(row, &detail->basis);
}

static void add_section(struct screen *screen, enum section section, const char *title,
                        struct table *table)
{
    struct page *page = screen_page(screen);
    struct detail_page *state = page->state;
    const struct detail *detail = &state->facts.detail;
    double whole = amount(detail, state->measure, &detail->total);
    size_t room = (size_t)MAX(2, screen->area.height / 8), left = table->count;
    bool all = state->expanded[section] || screen->filter.text[0];
    if (table->count > 0)
        list_add_title(&page->list, title);
    for (size_t i = 0; i < table->count && (all || room > 0 || left == 1); i++) {
        struct row *row = table->rows[i];
        double share = whole > 0 ? amount(detail, state->measure, row) / whole : 0;
        if (!all && i > 0 && table->count > 2 && share < NOTABLE_SHARE && !row->place.yours &&
            !steady_has_figures(&(struct steady){.unit = screen->unit}, table, row))
            continue;
        struct item item = item_of(screen, section, table, row);
        item.share = share;
        items_add(screen, item);
        room -= room > 0;
        left--;
    }
    if (left > 0)
        items_add(screen, (struct item){
                              .key = list_key(section, 0),
                              .draw = draw_more,
                              .text = list_keep(&page->list, alloc_format("... %zu more", left)),
                              .data = &state->expanded[section],
                          });
}

static enum column_id memory_measure(const struct detail *detail)
{
    const int64_t *values = detail->total.cost.values;
    if (values[METRIC_GPU_LIVE] > MAX(0, MAX(values[METRIC_RESIDENT], values[METRIC_LIVE])))
        return COLUMN_GPU_MEMORY;
    if (values[METRIC_RESIDENT] > values[METRIC_LIVE] &&
        (column_get(COLUMN_RESIDENT)->has_news(&detail->total) ||
         !column_measured(COLUMN_NET, &detail->basis)))
        return COLUMN_RESIDENT;
    return values[METRIC_LIVE] > values[METRIC_ALLOC] / 10 ? COLUMN_NET : COLUMN_ALLOC;
}

/* What the line is most likely being looked at for. */
static enum column_id telling_measure(const struct screen *screen, const struct detail_facts *facts)
{
    const struct detail *detail = &facts->detail;
    const struct cost *cost = &detail->total.cost;
    int64_t blocked_ns =
        cost_wait(cost) - cost->values[METRIC_WAIT_RUNNABLE] - cost->values[METRIC_WAIT_GIL];
    const struct page *former = screen->trail.count > 1
                                    ? screen->trail.items[screen->trail.count - 2]
                                    : screen->tabs[screen->tab];
    if (page_is(former, VIEW_OF_PEAK))
        return former->view->columns[0];
    if ((screen->sort == COLUMN_GPU_IDLE || screen->sort == COLUMN_GPU_MEMORY) &&
        amount(detail, screen->sort, &detail->total) > 0)
        return screen->sort;
    if (facts->gpu_leak.leak.likelihood > 0 && cost->values[METRIC_GPU_LIVE] > 0)
        return COLUMN_GPU_MEMORY;
    if (facts->leak.leak.likelihood > 0)
        return memory_measure(detail) == COLUMN_RESIDENT && cost->values[METRIC_LIVE] < BYTES_PER_MB
                   ? COLUMN_RESIDENT
                   : COLUMN_NET;
    if (page_is(screen->tabs[screen->tab], VIEW_OF_MEMORY) ||
        (former->steady.memory_leads &&
         cost->values[METRIC_RESIDENT] >= former->steady.first_from_bytes))
        return memory_measure(detail);
    if (cost->values[METRIC_GPU] > cost_cpu(cost))
        return COLUMN_GPU;
    if (blocked_ns > 4 * cost_cpu(cost))
        return COLUMN_WALL;
    if (cost_cpu(cost) < FEW_SAMPLES_NS && cost->values[METRIC_ALLOC] >= BYTES_PER_MB)
        return memory_measure(detail);
    return COLUMN_CPU;
}

static bool same_rows(const struct table *a, const struct table *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (a->rows[i]->id != b->rows[i]->id)
            return false;
    return a->count == b->count;
}

static void refresh(struct screen *screen, struct page *page)
{
    struct detail_page *state = page->state;
    struct detail *detail = &state->facts.detail;
    detail_facts_refresh(&state->facts, screen, page->line_id);
    if (!state->measure_kept)
        state->measure = telling_measure(screen, &state->facts);
    state->measure_kept |= amount(detail, state->measure, &detail->total) > 0;
    struct table *tables[] = {&detail->callers, &detail->origins, &detail->callees,
                              &detail->leaves,  &detail->threads, &detail->labels};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        column_sort(tables[i], state->measure, false);
    add_section(screen, SECTION_CALLERS, "Called from", &detail->callers);
    if (!same_rows(&detail->origins, &detail->callers))
        add_section(screen, SECTION_ORIGINS, "Reached from", &detail->origins);
    add_section(screen, SECTION_LABELS, "Works for", &detail->labels);
    add_section(screen, SECTION_CALLEES, "Calls", &detail->callees);
    if (!same_rows(&detail->leaves, &detail->callees))
        add_section(screen, SECTION_LEAVES, "Ends up in", &detail->leaves);
    add_section(screen, SECTION_THREADS, "Threads", &detail->threads);
}

static void draw(struct screen *screen, struct page *page, struct area area)
{
    struct detail_page *state = page->state;
    detail_facts_draw(screen, &state->facts, &area);
    struct pen heading = sheet_draw_places(screen, area, "SOURCE");
    static const char *const names[COLUMN_COUNT] = {
        [COLUMN_CPU] = "CPU",
        [COLUMN_WALL] = "wall time",
        [COLUMN_GPU] = "GPU",
        [COLUMN_NET] = "net memory",
        [COLUMN_ALLOC] = "allocation",
        [COLUMN_RESIDENT] = "resident",
        [COLUMN_AT_PEAK] = "the peak",
        [COLUMN_GPU_IDLE] = "GPU idle",
        [COLUMN_GPU_MEMORY] = "GPU memory",
        [COLUMN_GPU_AT_PEAK] = "the GPU peak",
        [COLUMN_GPU_AT_OOM] = "the failure",
    };
    char order[32];
    snprintf(order, sizeof order, "by %s▼ ", names[state->measure]);
    pen_right(&heading, STYLE_HEADING, order, pen_room(&heading));
    items_draw_empty(screen, area, "It has not run in this window. w shows the whole run.");
}

static bool request(struct screen *screen, struct page *page, enum request request)
{
    struct detail_page *state = page->state;
    const struct item *item = list_selected(&page->list);
    if (request >= REQUEST_SORT_CPU && request <= REQUEST_SORT_WALL) {
        enum column_id named[] = {COLUMN_CPU, memory_measure(&state->facts.detail), COLUMN_WALL};
        state->measure = named[request - REQUEST_SORT_CPU];
        state->measure_kept = true;
        screen_refresh(screen);
        return true;
    }
    if (request != REQUEST_ENTER || !item || item->line_id)
        return false;
    if (item->row && item->table->kind == TABLE_LABELS) {
        screen_narrow_to_label(screen, item->row->id);
    } else if (item->row) {
        screen_narrow(screen, item->row->id, item->row->thread);
    } else {
        *(bool *)item->data = true;
        list_select(&page->list, page->list.selected);
        screen_refresh(screen);
    }
    return true;
}

static void close_page(struct page *page)
{
    detail_facts_free(&((struct detail_page *)page->state)->facts);
}

const struct view detail_view = {
    .title = "Detail",
    .hints = "Enter drill down\t" HINT_SOURCE "e edit\tw window\tP,T,M by CPU, wall time, memory\t"
             "a all code\tSpace pause\t/ search\t",
    .state_size = sizeof(struct detail_page),
    .columns = columns,
    .rows = TABLE_RELATED,
    .flags = VIEW_SHARES | VIEW_OF_ONE_LINE | VIEW_OF_CALLS,
    .refresh = refresh,
    .draw = draw,
    .request = request,
    .close = close_page,
};
