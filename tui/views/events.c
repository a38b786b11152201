/* What happened when, over the whole run. Enter goes to an event's moment. */
#include "profile/query/events.h"

#include "base/calendar.h"
#include "base/hash.h"
#include "tui/items.h"

#include <stdlib.h>

enum {
    LENGTH_WIDTH = 8,
};

static void draw_event(struct screen *screen, const struct item *item, struct pen *pen)
{
    const struct event *event = item->data;
    pen_format(
        pen, STYLE_ACCENT, " %s",
        calendar_format(event->start_ns + screen->run.calendar_offset_ns, CALENDAR_SHORT).text);
    pen_right(pen, STYLE_PLAIN,
              event->end_ns > event->start_ns ? cell_duration(event->end_ns - event->start_ns).text
                                              : "",
              LENGTH_WIDTH);
    pen_text(pen, STYLE_PLAIN, event->lasts ? "+ " : "  ");
    pen_fit(pen,
            event->is_alarming ? STYLE_WARNING
            : event->kind      ? STYLE_STRONG
                               : STYLE_PLAIN,
            item->text);
}

static void refresh(struct screen *screen, struct page *page)
{
    struct events *events = page->state;
    struct query query = screen->query;
    query.window = WINDOW_WHOLE_RUN;
    events_query(events, screen->profile, &query);
    for (size_t i = events->all.count; i--;) {
        const struct event *event = &events->all.items[i];
        struct item item =
            event->line_id ? items_leading_to(screen, event->line_id, 0) : (struct item){0};
        char *text = alloc_format(
            "%s%s%s", event->text, events_link_word(event),
            *events_link_word(event) ? catalog_where(&screen->catalog, item.place).text : "");
        item.key = hash_word(hash_word((uint64_t)event->start_ns) + event->process) + event->kind +
                   (event->is_gpu_leak ? EVENT_KIND_COUNT : 0);
        item.draw = draw_event;
        item.text = list_keep(&page->list, text);
        item.data = event;
        items_add(screen, item);
    }
}

static void draw(struct screen *screen, struct page *page, struct area area)
{
    (void)page;
    struct pen heading = pen_at(&screen->theme, area_take_top(&area, area.height > 1), 0);
    pen_clear(&heading, STYLE_HEADING);
    pen_text(&heading, STYLE_HEADING, " WHEN▼            LENGTH  WHAT");
    items_draw(screen, area);
    items_draw_empty(screen, area, "Nothing of note has happened.");
}

static bool request(struct screen *screen, struct page *page, enum request request)
{
    const struct item *item = list_selected(&page->list);
    if (request == REQUEST_EVENTS) {
        screen_pop(screen);
    } else if (request == REQUEST_ENTER && item && !screen->run.totals_only) {
        struct event event = *(const struct event *)item->data;
        bool is_of_memory = event.kind == EVENT_MEMORY_JUMP || event.is_leak;
        bool is_of_waiting = event.kind == EVENT_DEADLOCK || event.kind == EVENT_STUCK_IN_C;
        screen->sort = is_of_memory    ? screen_memory_column(screen)
                       : is_of_waiting ? COLUMN_WALL
                                       : COLUMN_CPU;
        if (event.kind == EVENT_GPU_OOM || event.is_gpu_leak)
            screen->sort = event.is_gpu_leak ? COLUMN_GPU_MEMORY : COLUMN_GPU_AT_OOM;
        screen->sort_chosen = true;
        screen->inverted = false;
        screen_show_tab(screen, 0);
        screen_go_to(screen, event.from_ns, event.to_ns);
    } else {
        return false;
    }
    return true;
}

static void close_page(struct page *page)
{
    events_free(page->state);
}

const struct view events_view = {
    .title = "Events",
    .hints = "Enter go to its moment\t\\ filter\tt go to a time\t",
    .state_size = sizeof(struct events),
    .flags = VIEW_OF_WHOLE_RUN,
    .refresh = refresh,
    .draw = draw,
    .request = request,
    .close = close_page,
};
