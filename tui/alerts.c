#include "tui/alerts.h"

#include "base/terminal_text.h"
#include "base/text.h"
#include "profile/query/events.h"
#include "profile/query/gpu_use.h"
#include "profile/query/kills.h"
#include "profile/query/leak_stories.h"
#include "profile/query/tasks.h"
#include "profile/query/unattributed.h"
#include "tui/screen.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    ROWS_PER_ALERT = 12,
    ALERT_ROWS_MAX = 4,
    BLOCKS_COUNTED = 16,
    HANGS_SHOWN = 3,
    OUTPUT_SEARCHED = 16 << 10,
};

__attribute__((format(printf, 4, 5))) static void add(struct alerts *alerts, enum style style,
                                                      uint32_t line_id, const char *format, ...)
{
    if (alerts->count == ALERTS_MAX)
        return;
    struct alert *alert = &alerts->items[alerts->count++];
    alert->style = style;
    alert->line_id = line_id;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(alert->text, sizeof alert->text, format, arguments);
    va_end(arguments);
}

static struct label where(struct screen *screen, uint32_t line_id)
{
    struct place place = profile_line(screen->profile, line_id);
    struct label label = catalog_where(&screen->catalog, place);
    if (place.kind != FRAME_PYTHON)
        snprintf(label.text, sizeof label.text, "%s", place.function);
    return label;
}

static struct label others(size_t count, const char *view)
{
    struct label label = {""};
    if (count > 1 && view)
        snprintf(label.text, sizeof label.text, "; %zu more in %s", count - 1, view);
    return label;
}

static void add_loop_block(struct screen *screen)
{
    struct loop_block blocks[BLOCKS_COUNTED];
    size_t count = tasks_loop_blocks(screen->profile, &screen->query, blocks, COUNT_OF(blocks));
    if (count > 0)
        add(&screen->alerts, STYLE_WARNING, blocks->line_id,
            "event loop blocked at %s, %" PRIu64 " time%s, longest %s%s",
            where(screen, blocks->line_id).text, blocks->count, blocks->count == 1 ? "" : "s",
            cell_duration(blocks->longest_ns).text,
            others(count, screen_tab_title(screen, VIEW_OF_TASKS)).text);
}

static void add_leak(struct screen *screen)
{
    struct leak_stories leaks = {0};
    leak_stories_query(&leaks, screen->profile, &screen->query);
    const struct leak_story *story = leaks.all.items;
    /* With more to point to, the types wait in that view. */
    bool typed = leaks.alarming == 1 && story->types.count;
    if (leaks.alarming)
        add(&screen->alerts, STYLE_WARNING, story->leak.line_id, "%s at %s, %s%s%s%s",
            leak_noun(&story->leak), where(screen, story->leak.line_id).text,
            leak_story_course(story).text, typed ? ": " : "",
            typed ? leak_story_types(story, screen->profile, 1).text : "",
            others(leaks.alarming, screen_tab_title(screen, VIEW_OF_MEMORY)).text);
    free(leaks.all.items);
}

/* Some warnings only say how a run is measured, and stand for all of it. They are known by their
 * words, since files and older agents give them no kind of their own. */
static bool tells_of_loss(const struct notice *notice)
{
    static const char *const standing[] = {
        "memory and copies need the agent",
        "a signal could interrupt the program's calls",
        "GPU% is an estimate",
        "GPU launches are not traced",
    };
    for (size_t i = 0; i < COUNT_OF(standing); i++)
        if (strstr(notice->text, standing[i]))
            return false;
    return notice->kind == NOTICE_WARNING;
}

/* The latest first: that a recording is cut short is known last, and bears on every figure. */
static void add_losses(struct screen *screen)
{
    for (size_t i = profile_notice_count(screen->profile); i--;) {
        const struct notice *notice = profile_notice_at(screen->profile, i);
        if (tells_of_loss(notice))
            add(&screen->alerts, STYLE_PLAIN, 0, "%s", notice->text);
    }
}

/* All of that kind but for the losses. */
static void add_notices(struct screen *screen, enum notice_kind kind, enum style style)
{
    for (size_t i = 0; i < profile_notice_count(screen->profile); i++) {
        const struct notice *notice = profile_notice_at(screen->profile, i);
        if (notice->kind == kind && !tells_of_loss(notice))
            add(&screen->alerts, style, 0, "%s", notice->text);
    }
}

static void add_unattributed(struct screen *screen)
{
    char *text = unattributed_notice(screen->profile, &screen->query);
    if (text)
        add(&screen->alerts, STYLE_WARNING, 0, "%s", text);
    free(text);
}

static void add_kills(struct screen *screen)
{
    char *text = kills_notice(screen->profile, &screen->query, true);
    if (text)
        add(&screen->alerts, STYLE_WARNING, 0, "%s", text);
    free(text);
}

/* The latest first. */
static void add_hangs(struct screen *screen)
{
    struct events events = {0};
    events_query_log(&events, screen->profile, &screen->query);
    screen->alerts.is_hung = false;
    for (size_t i = events.all.count, shown = 0; i-- && shown < HANGS_SHOWN;) {
        const struct event *event = &events.all.items[i];
        if (event->kind != EVENT_DEADLOCK && event->kind != EVENT_STUCK_IN_C)
            continue;
        shown++;
        bool lasts = event->lasts && screen->state == SESSION_RUNNING;
        screen->alerts.is_hung |= lasts;
        if (lasts)
            add(&screen->alerts, STYLE_HOT, event->line_id, "%s", event->text);
        else
            add(&screen->alerts, STYLE_WARNING, event->line_id, "%s, from %s for %s", event->text,
                period_time(&screen->run, event->start_ns, CALENDAR_SHORT).text,
                cell_duration(event->end_ns - event->start_ns).text);
    }
    screen->alerts.has_events = events_are_logged(screen->profile);
    events_free(&events);
}

static void add_gpu_failure(struct screen *screen)
{
    struct gpu_failures failures = gpu_use_failures(screen->profile, &screen->query);
    char times[40] = "";
    if (failures.count > 1)
        snprintf(times, sizeof times, " %zu times, last", failures.count);
    if (failures.latest)
        add(&screen->alerts, STYLE_WARNING, failures.line_id,
            "out of GPU memory%s at %s, asking for %s; p shows who held it", times,
            where(screen, failures.line_id).text,
            cell_bytes((double)failures.latest->size, false).text);
}

static void add_doubts(struct alerts *alerts, const struct summary *summary)
{
    char *scaling = gpu_use_scaling(summary);
    if (scaling)
        add(alerts, STYLE_PLAIN, 0, "%s", scaling);
    free(scaling);
    if (summary->flags & STATUS_JIT)
        add(alerts, STYLE_PLAIN, 0, "the JIT is on, so time can land on an earlier line");
    if (summary->flags & STATUS_RATE_LOWERED)
        add(alerts, STYLE_PLAIN, 0, "sampling rate lowered to %u Hz to keep the overhead down",
            summary->rate_hz);
    if (summary->flags & STATUS_SIGNAL_FREE)
        add(alerts, STYLE_PLAIN, 0, "signal-free mode: no native stacks, and NAT%% is less exact");
    /* Fewer cannot move a figure by a point; the count is beside the samples in any case. */
    if (summary->dropped_samples * 100 > summary->samples)
        add(alerts, STYLE_PLAIN, 0, "%" PRIu64 " samples were dropped", summary->dropped_samples);
}

/* The first line after the last traceback's indented ones. */
static struct label last_exception(struct span output)
{
    struct terminal_text text = {0};
    size_t size = MIN(output.size, OUTPUT_SEARCHED);
    terminal_text_feed(&text, (struct span){output.data + output.size - size, size});
    struct label label = {""};
    bool in_traceback = false;
    for (uint64_t number = text.first; number < text.end; number++) {
        struct buffer buffer = {0};
        terminal_line_print(terminal_text_line(&text, number), false, &buffer);
        char *line = alloc_text(buffer_span(&buffer));
        if (strncmp(line, "  File \"", strlen("  File \"")) == 0) {
            in_traceback = true;
        } else if (in_traceback && line[0] != ' ') {
            snprintf(label.text, sizeof label.text, "%s", line);
            in_traceback = false;
        }
        free(line);
        buffer_free(&buffer);
    }
    terminal_text_free(&text);
    return label;
}

/* The program's output is out of sight, so say when it matters. */
static void add_output_news(struct screen *screen)
{
    struct alerts *alerts = &screen->alerts;
    uint64_t written;
    struct span output = profile_output(screen->profile, &written);
    if (written != alerts->written) {
        alerts->written = written;
        alerts->written_ns = screen->run.now_ns;
    }
    if (output.size == 0 || page_is(screen_page(screen), VIEW_OF_OUTPUT))
        return;
    if (screen->run.exited && screen->run.wait_status != 0) {
        struct label exception = last_exception(output);
        add(alerts, STYLE_WARNING, 0, "the program failed; %c shows its output%s%s",
            screen_tab_key(screen, VIEW_OF_OUTPUT), exception.text[0] ? ": " : "", exception.text);
    } else if (screen->session && session_has_program(screen->session) &&
               output.data[output.size - 1] == ' ' &&
               screen->run.now_ns - alerts->written_ns >= NS_PER_S) {
        add(alerts, STYLE_PLAIN, 0, "the program seems to wait at a prompt; i types into it");
    }
}

void alerts_refresh(struct screen *screen)
{
    const char *problem = screen->session ? session_problem(screen->session) : NULL;
    screen->alerts.count = 0;
    if (screen->silence_ns)
        add(&screen->alerts, STYLE_WARNING, 0,
            "the collector is stopped or stuck, so these figures are %" PRId64 " s old",
            screen->silence_ns / NS_PER_S);
    if (problem)
        add(&screen->alerts, STYLE_WARNING, 0, "%s", problem);
    add_hangs(screen);
    add_notices(screen, NOTICE_ERROR, STYLE_WARNING);
    add_kills(screen);
    add_gpu_failure(screen);
    add_output_news(screen);
    add_losses(screen);
    add_unattributed(screen);
    add_loop_block(screen);
    add_leak(screen);
    add_notices(screen, NOTICE_WARNING, STYLE_PLAIN);
    add_doubts(&screen->alerts, &screen->summary);
    add_notices(screen, NOTICE_INFO, STYLE_FAINT);
}

static void draw_sampling(const struct summary *summary, struct pen *pen)
{
    char dropped[48] = "", rate[32] = "", text[160];
    if (summary->samples == 0)
        return;
    if (summary->dropped_samples > 0)
        snprintf(dropped, sizeof dropped, ", %" PRIu64 " dropped", summary->dropped_samples);
    if (summary->rate_hz > 0)
        snprintf(rate, sizeof rate, " at %u Hz", summary->rate_hz);
    int size =
        snprintf(text, sizeof text, "  %" PRIu64 " samples%s%s ", summary->samples, rate, dropped);
    if (size <= pen_room(pen))
        pen_right(pen, STYLE_FAINT, text, pen_room(pen));
}

/* A recording has its times on its time line. */
static void draw_clock(const struct screen *screen, struct pen *pen)
{
    struct label now = period_time(&screen->run, screen->summary.basis.to_ns, CALENDAR_SHORT);
    int width = text_width(span_of(now.text)) + 2;
    if (!screen->run.calendar_offset_ns || !screen->run.now_ns || screen->period.held ||
        (!screen->session && !screen->run.totals_only) || pen_room(pen) < width)
        return;
    struct pen end = pen_take_end(pen, width);
    pen_format(&end, STYLE_PLAIN, " %s", now.text);
}

void alerts_draw(struct screen *screen, struct area *area)
{
    struct alerts *alerts = &screen->alerts;
    alerts->rows = MAX(MAX(alerts->rows, 1), MIN((int)alerts->count, ALERT_ROWS_MAX));
    alerts->area = area_take_top(area, MIN(alerts->rows, screen->area.height / ROWS_PER_ALERT));
    for (int row = 0; row < alerts->area.height; row++) {
        struct pen pen = pen_at(&screen->theme, alerts->area, row);
        bool last = row == alerts->area.height - 1;
        if (last && alerts->count > (size_t)row + 1) {
            struct pen end = pen_take_end(&pen, 14);
            pen_format(&end, STYLE_FAINT, " +%zu more in ?", alerts->count - (size_t)row - 1);
        }
        if ((size_t)row < alerts->count)
            pen_format(&pen, alerts->items[row].style, " ! %s", alerts->items[row].text);
        if (row == 0) {
            draw_clock(screen, &pen);
            draw_sampling(&screen->summary, &pen);
        }
    }
}

uint32_t alerts_line_at(const struct alerts *alerts, int y, int x)
{
    size_t row = (size_t)(y - alerts->area.y);
    return area_contains(alerts->area, y, x) && row < alerts->count ? alerts->items[row].line_id
                                                                    : 0;
}
