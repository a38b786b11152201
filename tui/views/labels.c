/* Endpoints, jobs, tests, templates and imports. Choosing one narrows every view to it. */
#include "base/text.h"
#include "profile/query/label_choice.h"
#include "tui/items.h"

#include <sys/param.h>

enum {
    /* So that the first endpoints, jobs and templates are all on a small screen. */
    LEAST_ROWS_OF_KIND = 3,
    /* The header with an alert, the bars and the heading. */
    OTHER_ROWS = 8,
};

struct labels_page {
    struct label_table table;
    enum label_column_id order;
    /* Bits, by group, of the kinds that show all their rows. */
    unsigned expanded;
    /* Sets of columns. One that has had a figure keeps its place, so that nothing jitters. */
    unsigned filled, shown;
    int name_width;
    struct area heading;
};

static void draw_row(struct screen *screen, const struct item *item, struct pen *pen)
{
    const struct labels_page *state = screen_page(screen)->state;
    const struct label_row *row = item->data;
    for (int id = 0; id < LABEL_COLUMN_COUNT; id++) {
        const struct label_column *column = label_column_get(id);
        if (!(state->shown >> id & 1))
            continue;
        bool measured = state->table.basis.measured & column->needs;
        pen_right(pen, measured ? sheet_style(column->hue) : STYLE_FAINT,
                  label_column_cell(id, &row->cost, state->table.basis.measured).text,
                  column->width + 1);
    }
    pen_take(pen, 2 + MAX(0, label_choice_indent(row) - 2));
    if (row->depth > 0)
        pen_text(pen, STYLE_FAINT, "└ ");
    /* A test's or a job's name ends in what tells it from the others. */
    pen_fit_tail(pen,
                 row->id == screen->query.label ? STYLE_BADGE_WARNING
                 : row->depth > 0               ? STYLE_PLAIN
                                                : STYLE_STRONG,
                 row->label.name);
}

static void draw_more(struct screen *screen, const struct item *item, struct pen *pen)
{
    (void)screen;
    pen_format(pen, STYLE_FAINT, "   %s", item->text);
}

static void add_section(struct screen *screen, struct page *page,
                        const struct label_section *section, size_t limit)
{
    struct labels_page *state = page->state;
    struct list *list = &page->list;
    bool all = state->expanded >> section->group & 1 || screen->filter.text[0] ||
               screen->search.text[0] || section->count <= limit + 1;
    size_t left_out = all ? 0 : label_choice_make(&state->table, section, limit);
    list_add_title(list, list_keep(list, label_choice_title(section)));
    size_t first = list->items.count;
    for (size_t i = 0; i < section->count; i++) {
        const struct label_row *row = section->rows[i];
        if (all || row->chosen)
            items_add(screen, (struct item){.key = list_key(0, row->id),
                                            .draw = draw_row,
                                            .text = row->label.name,
                                            .data = row});
    }
    if (left_out > 0)
        ARRAY_PUSH(list->items,
                   (struct item){.key = list_key(1, section->group),
                                 .draw = draw_more,
                                 .text = list_keep(list, alloc_format("... %zu more", left_out)),
                                 .data = section});
    /* The filter has left the title without rows. */
    list->items.count -= list->items.count == first;
}

static void refresh(struct screen *screen, struct page *page)
{
    struct labels_page *state = page->state;
    struct label_table *table = &state->table;
    labels_query(table, screen->profile, &screen->query, state->order);
    size_t height = (size_t)MAX(0, screen->area.height - OTHER_ROWS);
    size_t limit = label_choice_share(table, height, LEAST_ROWS_OF_KIND);
    for (size_t i = 0; i < table->sections.count; i++)
        add_section(screen, page, &table->sections.items[i], limit);
}

static void choose_columns(struct page *page, int width)
{
    struct labels_page *state = page->state;
    for (size_t i = page->list.top; i < list_end(&page->list); i++) {
        const struct item *item = &page->list.items.items[i];
        const struct label_row *row = item->draw == draw_row ? item->data : NULL;
        if (!row)
            continue;
        state->filled |= label_columns_filled(&row->cost, state->table.basis.measured);
        state->name_width =
            MAX(state->name_width, label_choice_indent(row) + text_width(span_of(row->label.name)));
    }
    state->shown = label_columns_fit(state->filled, state->order, width - 2, state->name_width);
}

static void draw_heading(const struct screen *screen, const struct labels_page *state)
{
    struct pen pen = pen_at(&screen->theme, state->heading, 0);
    pen_clear(&pen, STYLE_HEADING);
    pen_take(&pen, 1);
    for (enum label_column_id id = 0; id < LABEL_COLUMN_COUNT; id++) {
        const struct label_column *column = label_column_get(id);
        if (!(state->shown >> id & 1))
            continue;
        enum style style = id == state->order ? STYLE_HEADING_SORTED : STYLE_HEADING;
        struct pen cell = pen_take(&pen, column->width + 1);
        pen_clear(&cell, style);
        pen_right(&cell, style, column->title, column->width);
        pen_text(&cell, style, id == state->order ? "▼" : "");
    }
    pen_text(&pen, STYLE_HEADING, " LABEL");
}

static void draw_empty(struct screen *screen, struct area area)
{
    if (profile_label_count(screen->profile) > 0) {
        items_draw_empty(screen, area,
                         "No label has had any cost in this window. w shows the whole run.");
        return;
    }
    items_draw_empty(screen, area, "No endpoint, job, test, template or import has been seen.");
    if (screen->run.processes == 0 || screen->filter.text[0])
        return;
    static const char why[] = "They appear as the program runs them, with no change to it.";
    struct pen pen = pen_at(&screen->theme, area, area.height / 3 + 1);
    pen_take(&pen, (area.width - (int)strlen(why)) / 2);
    pen_fit(&pen, STYLE_FAINT, why);
}

static void draw(struct screen *screen, struct page *page, struct area area)
{
    struct labels_page *state = page->state;
    state->heading = area_take_top(&area, area.height > 1);
    list_place(&page->list, area);
    choose_columns(page, area.width);
    draw_heading(screen, state);
    items_draw(screen, area);
    draw_empty(screen, area);
}

static void enter(struct screen *screen, struct page *page, const struct item *item)
{
    struct labels_page *state = page->state;
    list_select(&page->list, page->list.selected);
    if (item->draw == draw_more) {
        state->expanded |= 1U << ((const struct label_section *)item->data)->group;
        screen_refresh(screen);
        return;
    }
    uint32_t id = ((const struct label_row *)item->data)->id;
    screen_narrow_to_label(screen, id == screen->query.label ? 0 : id);
}

static bool has_figures(const struct label_table *table, enum label_column_id id)
{
    for (size_t i = 0; i < table->count; i++)
        if (label_column_get(id)->value(&table->rows[i]->cost) != 0)
            return true;
    return false;
}

static enum label_column_id next_order(const struct labels_page *state, int step)
{
    enum label_column_id id = state->order;
    do
        id = (id + step) % LABEL_COLUMN_COUNT;
    while (id != LABEL_TIME && !has_figures(&state->table, id));
    return id;
}

/* Asked for again, it is the next kind. */
static enum label_column_id memory_order(const struct screen *screen, enum label_column_id former)
{
    unsigned measured = screen->summary.basis.measured;
    if (!(measured & MEASURED_MEMORY) || (former == LABEL_ALLOC && measured & MEASURED_RESIDENT))
        return LABEL_RESIDENT;
    return former == LABEL_NET ? LABEL_ALLOC : LABEL_NET;
}

static bool request(struct screen *screen, struct page *page, enum request request)
{
    struct labels_page *state = page->state;
    const struct item *item = list_selected(&page->list);
    const enum label_column_id named[] = {LABEL_CPU, memory_order(screen, state->order),
                                          LABEL_TIME};
    if (request == REQUEST_ENTER && item) {
        enter(screen, page, item);
        return true;
    }
    if (request >= REQUEST_SORT_CPU && request <= REQUEST_SORT_WALL)
        state->order = named[request - REQUEST_SORT_CPU];
    else if (request == REQUEST_SORT_NEXT || request == REQUEST_SORT_PREVIOUS)
        state->order = next_order(state, request == REQUEST_SORT_NEXT ? 1 : LABEL_COLUMN_COUNT - 1);
    else
        return false;
    screen_refresh(screen);
    return true;
}

static bool click(struct screen *screen, struct page *page, int y, int x)
{
    struct labels_page *state = page->state;
    if (!area_contains(state->heading, y, x))
        return false;
    x -= state->heading.x + 1;
    for (int id = 0; id < LABEL_COLUMN_COUNT; id++) {
        if (state->shown >> id & 1 && (x -= label_column_get(id)->width + 1) < 0) {
            state->order = id;
            screen_refresh(screen);
            break;
        }
    }
    return true;
}

/* A search also looks among the rows that were left out. */
static bool search(struct screen *screen, struct page *page, int offset)
{
    (void)page;
    screen_refresh(screen);
    return items_search_list(screen, offset);
}

static void close_page(struct page *page)
{
    labels_table_free(&((struct labels_page *)page->state)->table);
}

const struct view labels_view = {
    .title = "Labels",
    .hints = "Enter show only this\tEsc show all\ts sort\t/ search\tw window\tSpace pause\t"
             "\\ filter\to save\t",
    .state_size = sizeof(struct labels_page),
    .refresh = refresh,
    .draw = draw,
    .request = request,
    .click = click,
    .search = search,
    .close = close_page,
};
