#include "tui/bars.h"

#include "base/text.h"
#include "profile/query/resident.h"
#include "tui/chart.h"
#include "tui/header.h"
#include "tui/items.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

static int tabs_width(const struct screen *screen, int padding)
{
    int width = 0;
    for (size_t i = 0; i < screen->tab_count; i++)
        width += 2 + (int)strlen(screen->tabs[i]->view->title) + padding;
    return width;
}

void bars_draw_tabs(struct screen *screen, struct area area)
{
    struct pen pen = pen_at(&screen->theme, area, 0);
    bool padded = tabs_width(screen, 2) <= area.width;
    bool spaced = tabs_width(screen, 1) + 2 <= area.width;
    bool named = tabs_width(screen, 0) + 3 <= area.width;
    uint64_t written;
    profile_output(screen->profile, &written);
    for (size_t i = 0; i < screen->tab_count; i++) {
        const struct view *view = screen->tabs[i]->view;
        bool current = i == screen->tab;
        bool news =
            page_is(screen->tabs[i], VIEW_OF_OUTPUT) && written > screen->output_seen && !current;
        int start = pen.x;
        if (padded || current || i != screen->tab + 1)
            pen_text(&pen, current ? STYLE_BADGE : STYLE_PLAIN, " ");
        pen_format(&pen, current ? STYLE_BADGE : STYLE_KEY, "%zu", i + 1);
        if (named || current)
            pen_format(&pen, current ? STYLE_BADGE : STYLE_PLAIN, "%s%s",
                       spaced || current ? " " : "", view->title);
        if (padded || current || news)
            pen_text(&pen, current ? STYLE_BADGE : STYLE_KEY, news ? "+" : " ");
        screen->tab_areas[i] = (struct area){area.y, start, area.height, pen.x - start};
    }
}

void bars_draw_breadcrumb(const struct screen *screen, struct area area)
{
    struct pen pen = pen_at(&screen->theme, area, 0);
    pen_format(&pen, STYLE_FAINT, " %s", screen->tabs[screen->tab]->crumb.text);
    size_t count = screen->trail.count, first = count;
    for (int room = pen_room(&pen) - 4; first > 0; first--) {
        room -= 3 + text_width(span_of(screen->trail.items[first - 1]->crumb.text));
        if (room < 0 && first < count)
            break;
    }
    if (first > 0)
        pen_text(&pen, STYLE_FAINT, " › …");
    for (size_t i = first; i < count; i++) {
        pen_text(&pen, STYLE_FAINT, " › ");
        pen_fit(&pen, i + 1 == count ? STYLE_STRONG : STYLE_FAINT,
                screen->trail.items[i]->crumb.text);
    }
}

void bars_draw_timeline(const struct screen *screen, struct area area)
{
    const struct summary *whole = &screen->timeline;
    struct pen pen = pen_at(&screen->theme, area, 0);
    int64_t start_ns = whole->basis.from_ns;
    struct label first = period_time(&screen->run, start_ns, CALENDAR_SHORT);
    struct label last = period_time(&screen->run, whole->basis.to_ns, CALENDAR_SHORT);
    size_t date = strlen("Dec 31 ");
    const char *ending = last.text + (strncmp(first.text, last.text, date) == 0 ? date : 0);
    pen_format(&pen, STYLE_FAINT, " %s ", first.text);
    struct pen end = pen_take_end(&pen, (int)strlen(ending) + 2);
    pen_format(&end, STYLE_FAINT, " %s", ending);

    const struct basis *shown = &screen->summary.basis;
    int width = pen_room(&pen);
    double length = (double)MAX(1, whole->basis.to_ns - start_ns);
    int from = MIN(width - 1, (int)((double)(shown->from_ns - start_ns) / length * width));
    int to = MAX(from + 1, (int)((double)(shown->to_ns - start_ns) / length * width));
    struct chart chart = chart_of(whole->trend.cpu, whole->trend.count, 10, STYLE_FAINT);
    for (int x = 0; x < width && chart.count > 0; x++) {
        /* Its highest point, so that a short spike shows. */
        struct chart column = chart;
        column.values += (size_t)x * chart.count / (size_t)width;
        for (const float *value = column.values;
             value < chart.values + (size_t)(x + 1) * chart.count / (size_t)width; value++)
            column.values = *value > *column.values ? value : column.values;
        column.count = 1;
        pen.selected = screen->query.window != WINDOW_WHOLE_RUN && x >= from && x < to;
        chart_draw_row(&column, &pen, 1, 0, 1);
    }
}

void bars_draw_hints(struct pen *pen, const char *hints)
{
    for (const char *end; (end = strchr(hints, '\t')); hints = end + 1) {
        const char *space = strchr(hints, ' ');
        if (end - hints + 2 > pen_room(pen))
            return;
        pen_take(pen, 1);
        pen_span(pen, STYLE_KEY, (struct span){(const uint8_t *)hints, (size_t)(space - hints)});
        pen_span(pen, STYLE_PLAIN, (struct span){(const uint8_t *)space, (size_t)(end - space)});
        pen_take(pen, 1);
    }
}

static void draw_chip(struct pen *pen, enum style style, const char *label, const char *value)
{
    int width = text_width(span_of(label)) + MIN(24, text_width(span_of(value))) + 2;
    struct pen chip = pen_take_end(pen, width);
    pen_take_end(pen, 1);
    pen_clear(&chip, style);
    pen_take_end(&chip, 1);
    pen_format(&chip, style, " %s%s", label, value);
}

static void draw_restrictions(const struct screen *screen, struct pen *pen)
{
    if (screen->filter.text[0])
        draw_chip(pen, STYLE_BADGE_WARNING, "filter: ", screen->filter.text);
    if (screen->query.process) {
        const struct process *process = profile_process(screen->profile, screen->query.process);
        char pid[48];
        snprintf(pid, sizeof pid, "only pid %" PRIu64 "%s", process ? process->pid : 0,
                 screen->query.thread ? ", " : "");
        draw_chip(pen, STYLE_BADGE_WARNING, pid,
                  screen->query.thread ? items_thread_name(process, screen->query.thread).text
                                       : "");
    }
    if (screen->query.label && screen->area.height < HEADER_TITLE_FROM_ROWS)
        draw_chip(pen, STYLE_BADGE_WARNING, "only ",
                  profile_label(screen->profile, screen->query.label).name);
    if (screen->search.text[0])
        draw_chip(pen, STYLE_HEADING, "/", screen->search.text);
    if (screen->query.scope == SCOPE_ALL)
        draw_chip(pen, STYLE_HEADING, "all code", "");
    if (screen->unit == UNIT_SHARE)
        draw_chip(pen, STYLE_HEADING, "% of profile", "");
    if (screen->with_callees && page_is(screen_page(screen), VIEW_WITH_CALLEES))
        draw_chip(pen, STYLE_HEADING, "with callees", "");
    if (screen->reduced)
        draw_chip(pen, STYLE_HEADING, "reduced", "");
}

static void draw_view_hints(const struct screen *screen, struct pen *pen)
{
    char *hints = alloc_text(span_of(screen_page(screen)->view->hints));
    char *source = strstr(hints, HINT_SOURCE);
    if (source)
        *source = screen_tab_key(screen, VIEW_OF_SOURCE);
    bars_draw_hints(pen, hints);
    free(hints);
}

static bool offers_peak(const struct screen *screen)
{
    bool is_much = screen->summary.peak_bytes >= RESIDENT_MUCH_BYTES ||
                   page_is(screen_page(screen), VIEW_OF_MEMORY);
    return screen->layout->peak && !screen->trail.count &&
           ((screen->run.measured & MEASURED_RESIDENT && is_much) ||
            screen->summary.gpu_peak_bytes);
}

/* One that is wider than the screen starts on the row above. */
static void draw_message(const struct screen *screen, struct area footer, struct pen pen)
{
    const char *text = screen->message.message;
    struct span first = text_line(text, MAX(footer.width - 1, 2));
    if (text[first.size] && footer.height && footer.y > 0) {
        footer.y--;
        struct pen above = pen_at(&screen->theme, footer, 0);
        pen_clear(&above, STYLE_PLAIN);
        pen_format(&above, screen->message_style, " %.*s", (int)first.size, text);
        text += first.size;
    }
    pen_format(&pen, screen->message_style, " %s", text);
}

void bars_draw_footer(const struct screen *screen, struct area area)
{
    static const char always[] = "? help\tq quit\t";
    struct pen pen = pen_at(&screen->theme, area, 0);
    draw_restrictions(screen, &pen);
    if (screen->message.message[0]) {
        draw_message(screen, area, pen);
        return;
    }
    const struct list *list = &screen_page(screen)->list;
    if (list->area.height > 0 && list_end(list) < list->items.count && !list->scrolls) {
        struct pen end = pen_take_end(&pen, 7);
        pen_text(&end, STYLE_FAINT, "▼ more");
    }
    struct pen own = pen;
    pen_take_end(&own, sizeof always + 1);
    if (screen->trail.count > 0)
        bars_draw_hints(&own, "Esc back\t");
    if (screen->period.held)
        bars_draw_hints(&own, "Space resume\t[ earlier\t] later\t");
    if (!screen->trail.count && screen->alerts.is_hung)
        bars_draw_hints(&own, "D dump\t");
    if (!screen->trail.count && screen->alerts.has_events)
        bars_draw_hints(&own, screen->period.past ? "C compare\tE events\t" : "E events\t");
    if (offers_peak(screen))
        bars_draw_hints(&own, "p peak\t");
    draw_view_hints(screen, &own);
    pen.x = own.x;
    bars_draw_hints(&pen, always);
}
