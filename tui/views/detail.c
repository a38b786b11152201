/* The drill-down: one line or native function, who calls it, what it calls, and its threads. */
#include "tui/items.h"
#include "tui/views/detail_facts.h"

#include <inttypes.h>
#include <sys/param.h>

enum section {
    SECTION_CALLERS,
    SECTION_ORIGINS,
    SECTION_CALLEES,
    SECTION_LEAVES,
    SECTION_THREADS,
    SECTION_COUNT
};

enum {
    HISTORY_POINTS = 40
};

struct detail_page {
    struct detail detail;
    struct leak leak;
    /* The sections that show all their rows. */
    bool expanded[SECTION_COUNT];
};

static const enum column_id columns[] = {
    COLUMN_PYTHON, COLUMN_NATIVE, COLUMN_SYSTEM, COLUMN_WAIT,  COLUMN_GPU,
    COLUMN_NET,    COLUMN_ALLOC,  COLUMN_COPY,   COLUMN_COUNT,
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

static void draw_more(struct screen *screen, const struct item *item, struct pen *pen)
{
    (void)screen;
    pen_format(pen, STYLE_FAINT, "   %s", item->text);
}

static void add_section(struct screen *screen, enum section section, const char *title,
                        struct table *table)
{
    struct page *page = screen_page(screen);
    struct detail_page *state = page->state;
    size_t shown = (size_t)MAX(2, screen->area.height / 8);
    if (state->expanded[section] || screen->filter.text[0] || table->count <= shown + 1)
        shown = table->count;
    if (table->count > 0)
        list_add_title(&page->list, title);
    for (size_t i = 0; i < shown; i++)
        items_add(screen, section == SECTION_THREADS
                              ? thread_item(screen, table, table->rows[i])
                              : items_of_line(table, table->rows[i], section));
    if (shown < table->count)
        items_add(screen, (struct item){
                              .key = list_key(section, 0),
                              .draw = draw_more,
                              .text = list_keep(&page->list,
                                                alloc_format("... %zu more", table->count - shown)),
                              .data = &state->expanded[section],
                          });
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
    struct detail *detail = &state->detail;
    detail_query(detail, screen->profile, &screen->query, page->line_id, HISTORY_POINTS);
    state->leak = leaks_of_line(screen->profile, screen->query.scope, page->line_id);
    add_section(screen, SECTION_CALLERS, "Called from", &detail->callers);
    if (!same_rows(&detail->origins, &detail->callers))
        add_section(screen, SECTION_ORIGINS, "Reached from", &detail->origins);
    add_section(screen, SECTION_CALLEES, "Calls", &detail->callees);
    if (!same_rows(&detail->leaves, &detail->callees))
        add_section(screen, SECTION_LEAVES, "Ends up in", &detail->leaves);
    add_section(screen, SECTION_THREADS, "Threads", &detail->threads);
}

static void draw(struct screen *screen, struct page *page, struct area area)
{
    const struct detail_page *state = page->state;
    detail_facts_draw(screen, &state->detail, &state->leak, &area);
    sheet_draw_places(screen, area, "SOURCE");
    items_draw_empty(screen, area, "It has not run in this window. w shows the whole run.");
}

static bool request(struct screen *screen, struct page *page, enum request request)
{
    const struct item *item = list_selected(&page->list);
    if (request != REQUEST_ENTER || !item || item->line_id)
        return false;
    if (item->row) {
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
    detail_free(&((struct detail_page *)page->state)->detail);
}

const struct view detail_view = {
    .title = "Detail",
    .hints = "Enter drill down\t2 source\te edit\tw window\ta all code\tSpace pause\t/ search\t",
    .state_size = sizeof(struct detail_page),
    .columns = columns,
    .refresh = refresh,
    .draw = draw,
    .request = request,
    .close = close_page,
};
