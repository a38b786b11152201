#include "tui/items.h"

#include "base/text.h"
#include "profile/query/idle.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#define ROWS_AHEAD 16
#define FIRST_TOUCH_FROM_ROOM 60

bool items_match(struct screen *screen, const struct item *item, const char *needle)
{
    if (item->text)
        return text_find(item->text, needle) != NULL;
    if (item->place.file && page_is(screen_page(screen), VIEW_OF_SOURCE))
        return text_find(catalog_statement(&screen->catalog, item->place).text, needle) != NULL;
    return item->place.file && catalog_match(&screen->catalog, item->place, needle);
}

bool items_add(struct screen *screen, struct item item)
{
    if (screen->filter.text[0] && !items_match(screen, &item, screen->filter.text))
        return false;
    struct list *list = &screen_page(screen)->list;
    ARRAY_PUSH(list->items, item);
    return true;
}

bool items_search_list(struct screen *screen, int offset)
{
    struct list *list = &screen_page(screen)->list;
    size_t count = list->items.count;
    for (size_t step = offset != 0; count > 0 && step < count + (offset != 0); step++) {
        size_t index = (list->selected + (offset < 0 ? count - step : step)) % count;
        const struct item *item = &list->items.items[index];
        if ((item->key || list->scrolls) && items_match(screen, item, screen->search.text)) {
            list_select(list, index);
            return true;
        }
    }
    return false;
}

bool items_search(struct screen *screen, int offset)
{
    struct page *page = screen_page(screen);
    return page->view->search ? page->view->search(screen, page, offset)
                              : items_search_list(screen, offset);
}

void items_draw_where(struct screen *screen, struct place place, int width, struct pen *pen)
{
    struct pen where = pen_take(pen, width);
    enum style style = place.yours ? STYLE_ACCENT : STYLE_FAINT;
    struct label label = catalog_where_within(&screen->catalog, place, pen_room(&where));
    /* Part of a number would be a wrong number. */
    if (text_width(span_of(label.text)) <= pen_room(&where))
        pen_fit(&where, style, label.text);
    pen_take(pen, 2);
}

void items_draw_statement(struct screen *screen, struct place place, struct pen *pen)
{
    if (catalog_is_nameless(place)) {
        pen_fit(pen, STYLE_FAINT, "(code with no symbol)");
        return;
    }
    if (place.kind != FRAME_PYTHON) {
        pen_fit(pen, place.kind == FRAME_MARKER ? STYLE_PLAIN : STYLE_NATIVE, place.function);
        return;
    }
    struct source_line statement = catalog_statement(&screen->catalog, place);
    const char *caveat = catalog_caveat(&screen->catalog, place.file_id);
    if (!statement.text[0]) {
        pen_fit(pen, STYLE_PLAIN, place.function);
        if (caveat)
            pen_format(pen, STYLE_FAINT, " (%s)", caveat);
        return;
    }
    if (caveat)
        pen_text(pen, STYLE_WARNING, "(edited) ");
    pen_source(pen, statement, screen_page(screen)->list.skipped);
}

/* Except on the page of the peak, the line's text comes first when room is short. */
static void draw_first_touch(const struct page *page, const struct row *row, struct pen *pen)
{
    bool at_peak = page_is(page, VIEW_OF_PEAK);
    bool shown = page->sheet.shown >> COLUMN_RESIDENT & 1 &&
                 pen_room(pen) >= FIRST_TOUCH_FROM_ROOM &&
                 (double)row->cost.values[METRIC_RESIDENT] >= BYTES_PER_MB;
    if ((at_peak || shown) && row_is_first_touch(row, at_peak))
        pen_text(pen, STYLE_FAINT, "first touched by: ");
}

static void draw_line(struct screen *screen, const struct item *item, struct pen *pen)
{
    const struct sheet *sheet = &screen_page(screen)->sheet;
    struct label name = catalog_function(&screen->catalog, item->place);
    sheet_draw_cells(screen, item, pen);
    items_draw_where(screen, item->place, sheet->where_width, pen);
    if (sheet->function_width > 0) {
        struct pen function = pen_take(pen, sheet->function_width);
        if (item->place.kind == FRAME_PYTHON)
            pen_fit_tail(&function, STYLE_PLAIN, name.text);
        pen_take(pen, 2);
    } else if (page_is(screen_page(screen), VIEW_OF_CALLS) && item->place.yours) {
        /* Among callers, the name of an endpoint says more than its line. */
        const char *dot = strrchr(name.text, '.');
        pen_format(pen, STYLE_STRONG, "%s: ", dot ? dot + 1 : name.text);
    }
    sheet_draw_leak(item->row, pen);
    draw_first_touch(screen_page(screen), item->row, pen);
    if (item->table->kind == TABLE_LINES && idle_row(item->table, item->row))
        pen_text(pen, STYLE_FAINT, "idle: ");
    items_draw_statement(screen, item->place, pen);
}

struct item items_of_line(struct table *table, struct row *row, uint32_t section)
{
    return (struct item){.key = list_key(section, row->id),
                         .draw = draw_line,
                         .place = row->place,
                         .line_id = row->id,
                         .row = row,
                         .table = table};
}

struct item items_leading_to(const struct screen *screen, uint32_t line_id, uint32_t section)
{
    return (struct item){.key = list_key(section, line_id),
                         .place = profile_line(screen->profile, line_id),
                         .line_id = line_id};
}

/* In order, the rows of a large table lie all over the memory. */
__attribute__((always_inline)) static inline void prefetch_row(const struct row *row)
{
    __builtin_prefetch(row);
    __builtin_prefetch(&row->total_cpu_ns);
}

void items_add_sorted(struct screen *screen, struct table *table,
                      struct item (*item_of)(struct table *, struct row *, uint32_t))
{
    struct list *list = &screen_page(screen)->list;
    enum column_id order = sheet_order(screen);
    bool filtered = screen->filter.text[0],
         all = screen->query.scope == SCOPE_ALL || filtered || screen->query.threshold_percent < 1;
    size_t left_out = 0;
    struct steady *steady = &screen_page(screen)->steady;
    steady->unit = screen->unit;
    steady_sort(steady, table, order, screen->inverted);
    for (size_t i = 0; i < table->count; i++) {
        struct row *row = table->rows[i];
        prefetch_row(table->rows[MIN(i + ROWS_AHEAD, table->count - 1)]);
        /* Start-up alone touches dozens of the interpreter's own lines. */
        bool wanted = all || row->place.yours || steady_has_figures(steady, table, row);
        if (wanted && (row->active || !screen->reduced))
            items_add(screen, item_of(table, row, 0));
        else
            left_out++;
    }
    if (left_out > 0 && !filtered)
        list_add_note(list,
                      list_keep(list, alloc_format("... %zu more with next to no cost%s", left_out,
                                                   screen->reduced ? "" : ", outside your code")));
}

void items_close_table(struct page *page)
{
    table_free(page->state);
}

void items_draw(struct screen *screen, struct area area)
{
    struct list *list = &screen_page(screen)->list;
    list_place(list, area);
    for (size_t i = list->top; i < list_end(list); i++) {
        const struct item *item = &list->items.items[i];
        struct pen pen = pen_at(&screen->theme, area, (int)(i - list->top));
        pen.selected = !list->scrolls && item == list_selected(list);
        pen.match = screen->search.text;
        if (pen.selected)
            pen_clear(&pen, STYLE_PLAIN);
        item->draw(screen, item, &pen);
    }
}

static const char *why_empty(const struct screen *screen, const char *otherwise,
                             struct label *storage)
{
    if (screen->filter.text[0])
        return "Nothing matches the filter. Esc clears it.";
    if (page_is(screen_page(screen), VIEW_OF_OUTPUT))
        return otherwise;
    const struct process *only = profile_process(screen->profile, screen->query.process);
    if (only && !only->measured)
        return "This process is not profiled. Esc shows all.";
    if (screen->run.processes > 0)
        return otherwise;
    if (screen->state == SESSION_WAITING)
        return "waiting for Python to start";
    char key = screen_tab_key(screen, VIEW_OF_OUTPUT);
    if (screen->state != SESSION_FINISHED)
        return otherwise;
    if (!key)
        return "No Python process was seen.";
    snprintf(storage->text, sizeof storage->text,
             "No Python process was seen. %c shows the output.", key);
    return storage->text;
}

void items_draw_empty(struct screen *screen, struct area area, const char *otherwise)
{
    if (screen_page(screen)->list.items.count > 0)
        return;
    struct label storage;
    const char *text = why_empty(screen, otherwise, &storage);
    struct pen pen = pen_at(&screen->theme, area, area.height / 3);
    pen_take(&pen, (area.width - text_width(span_of(text))) / 2);
    pen_fit(&pen, STYLE_PLAIN, text);
}

struct label items_thread_name(const struct process *process, uint32_t thread_id)
{
    const struct thread *thread = process ? profile_thread(process, thread_id) : NULL;
    struct label label = {"short-lived threads"};
    if (thread_id == THREAD_SHORT_LIVED || !thread)
        return label;
    if (thread->name[0])
        snprintf(label.text, sizeof label.text, "%s", thread->name);
    else
        snprintf(label.text, sizeof label.text, "thread %" PRIu64, thread->tid);
    return label;
}
