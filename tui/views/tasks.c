/* The lines that held an event loop, and where asyncio tasks and greenlets wait. */
#include "profile/query/tasks.h"
#include "tui/items.h"

#include <inttypes.h>

enum {
    BLOCKS_MAX = 64,
};

struct tasks_page {
    struct tasks tasks;
    struct loop_block blocks[BLOCKS_MAX];
};

static void draw_place(struct screen *screen, const struct item *item, struct pen *pen)
{
    pen_take(pen, 2);
    items_draw_where(screen, item->place, screen_page(screen)->sheet.where_width, pen);
    items_draw_statement(screen, item->place, pen);
}

static void draw_heading(struct screen *screen, const struct item *item, struct pen *pen)
{
    pen_clear(pen, STYLE_HEADING);
    pen_format(pen, STYLE_HEADING, "%s  ", (const char *)item->data);
    sheet_draw_title(pen, "WHERE", screen_page(screen)->sheet.where_width);
    pen_text(pen, STYLE_HEADING, "SOURCE");
}

static void draw_block(struct screen *screen, const struct item *item, struct pen *pen)
{
    const struct loop_block *block = item->data;
    pen_format(pen, STYLE_WARNING, "%7" PRIu64 " %8s %8s", block->count,
               cell_duration(block->longest_ns).text, cell_duration(block->total_ns).text);
    draw_place(screen, item, pen);
}

static void draw_group(struct screen *screen, const struct item *item, struct pen *pen)
{
    const struct task_group *group = item->data;
    const struct tasks_page *state = screen_page(screen)->state;
    double average = basis_percent(&state->tasks.basis, group->wait_ns) / 100;
    pen_format(pen, STYLE_STRONG, "%7" PRIu64, group->count);
    pen_format(pen, STYLE_WAIT, " %8.1f %8s", average, cell_duration(group->wait_ns).text);
    draw_place(screen, item, pen);
    if (group->awaited_line_id && group->awaited_line_id != group->line_id)
        pen_field(pen, "  in ", STYLE_FAINT, "%s",
                  profile_line(screen->profile, group->awaited_line_id).function);
}

static void add_heading(struct list *list, char *title, const char *columns)
{
    list_add_title(list, list_keep(list, title));
    ARRAY_PUSH(list->items, (struct item){.draw = draw_heading, .data = columns});
}

static void add_row(struct screen *screen, struct item item, item_drawer *drawer, const void *data)
{
    item.draw = drawer;
    item.data = data;
    items_add(screen, item);
}

static void refresh(struct screen *screen, struct page *page)
{
    struct tasks_page *state = page->state;
    tasks_query(&state->tasks, screen->profile, &screen->query);
    size_t blocks = tasks_loop_blocks(screen->profile, &screen->query, state->blocks, BLOCKS_MAX);
    if (blocks > 0) {
        add_heading(&page->list, alloc_format("Lines that held the event loop for over 100 ms"),
                    "  TIMES  LONGEST   IN ALL");
        for (size_t i = 0; i < blocks; i++)
            add_row(screen, items_leading_to(screen, state->blocks[i].line_id, 0), draw_block,
                    &state->blocks[i]);
        list_add_note(&page->list, "");
    }
    uint64_t count = state->tasks.task_count;
    if (state->tasks.groups.count > 0)
        add_heading(&page->list,
                    alloc_format("%" PRIu64 " %s, by the line that they wait on", count,
                                 count == 1 ? "task or greenlet" : "tasks or greenlets"),
                    "    NOW  AVERAGE   WAITED");
    for (size_t i = 0; i < state->tasks.groups.count; i++) {
        const struct task_group *group = &state->tasks.groups.items[i];
        add_row(screen, items_leading_to(screen, group->line_id, 1 + group->awaited_line_id),
                draw_group, group);
    }
}

static void draw(struct screen *screen, struct page *page, struct area area)
{
    (void)page;
    sheet_measure_places(screen, area);
    items_draw(screen, area);
    items_draw_empty(screen, area,
                     screen->run.measured & MEASURED_TASKS
                         ? "No asyncio task or greenlet waited in this window."
                         : "This profile has no asyncio tasks or greenlets.");
}

static void close_page(struct page *page)
{
    tasks_free(&((struct tasks_page *)page->state)->tasks);
}

const struct view tasks_view = {
    .title = "Tasks",
    .hints = "Enter drill down\t" HINT_SOURCE "w window\t/ search\te edit\tSpace pause\t",
    .state_size = sizeof(struct tasks_page),
    .flags = VIEW_OF_TASKS,
    .refresh = refresh,
    .draw = draw,
    .close = close_page,
};
