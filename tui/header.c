#include "tui/header.h"

#include "base/text.h"
#include "profile/query/gpu_use.h"
#include "tui/chart.h"
#include "tui/gpu_meters.h"
#include "tui/items.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/wait.h>

#define NEAR_LIMIT_SHARE 0.9

enum {
    METERS_FROM_ROWS = 10,
    COMMAND_MIN_WIDTH = 20,
    /* What a label leaves for the name of the window. */
    WINDOW_WIDTH = 22,
};

/* Puts a fact at the end of the title, unless that would leave less than `kept` columns. */
__attribute__((format(printf, 4, 5))) static void
add_fact(struct pen *pen, int kept, enum style style, const char *format, ...)
{
    char text[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    int width = text_width(span_of(text)) + 2;
    if (pen_room(pen) - width < kept)
        return;
    struct pen end = pen_take_end(pen, width);
    pen_right(&end, style, text, width);
}

static void draw_state(const struct screen *screen, struct pen *pen)
{
    int status = screen->run.wait_status;
    if (screen->period.held)
        pen_text(pen, STYLE_BADGE_WARNING, screen->period.past ? " past " : " paused ");
    if (screen->silence_ns)
        pen_format(pen, STYLE_BADGE_WARNING, " %s old ", period_clock(screen->silence_ns).text);
    if (screen->state == SESSION_LOST)
        pen_text(pen, STYLE_BADGE_WARNING, " disconnected ");
    if (screen->state != SESSION_FINISHED)
        return;
    if (!screen->run.exited)
        pen_text(pen, STYLE_HEADING, " finished ");
    else if (WIFSIGNALED(status))
        pen_format(pen, STYLE_BADGE_WARNING, " finished: %s ", strsignal(WTERMSIG(status)));
    else
        pen_format(pen, status == 0 ? STYLE_HEADING : STYLE_BADGE_WARNING, " finished: exit %d ",
                   WEXITSTATUS(status));
}

static void draw_label(const struct screen *screen, struct pen *pen)
{
    struct label_name label = profile_label(screen->profile, screen->query.label);
    int width = text_width(span_of(label.kind)) + text_width(span_of(label.name));
    struct pen badge =
        pen_take(pen, MIN(width + (int)strlen(" only   "), pen_room(pen) - WINDOW_WIDTH));
    pen_take(pen, 1);
    pen_clear(&badge, STYLE_BADGE_WARNING);
    pen_take_end(&badge, 1);
    pen_format(&badge, STYLE_BADGE_WARNING, " only %s ", label.kind);
    pen_fit_tail(&badge, STYLE_BADGE_WARNING, label.name);
}

static void draw_title(const struct screen *screen, struct pen pen)
{
    const struct summary *summary = &screen->summary;
    pen_text(&pen, STYLE_BADGE, " pytop ");
    draw_state(screen, &pen);
    pen_take(&pen, 1);
    pen_take_end(&pen, 1);
    if (screen->query.label)
        draw_label(screen, &pen);
    char *command = profile_short_command(profile_run(screen->profile).command);
    int kept = MIN(text_width(span_of(command)), MAX(COMMAND_MIN_WIDTH, screen->area.width / 4));

    add_fact(&pen, 0, STYLE_ACCENT, "%s%s", screen->area.width >= 100 ? "window: " : "",
             period_label(&screen->period, &screen->run, &summary->basis).text);
    /* The name of a window in the past has only its times. */
    if (screen->period.past && screen->run.calendar_offset_ns)
        add_fact(&pen, 0, STYLE_ACCENT, "%.*s", (int)strlen("Dec 31"),
                 period_time(&screen->run, summary->basis.from_ns, CALENDAR_SHORT).text);
    int64_t length_ns = summary->age_ns + screen->run.now_ns - screen->run.start_ns;
    if (screen->state == SESSION_FINISHED)
        add_fact(&pen, kept, STYLE_PLAIN, "ran %s", cell_duration(length_ns).text);
    else
        add_fact(&pen, kept, STYLE_PLAIN, "up %s", period_clock(length_ns).text);
    if (summary->processes > 0) {
        struct label counts;
        int size = snprintf(counts.text, sizeof counts.text, "%zu process%s", summary->processes,
                            summary->processes == 1 ? "" : "es");
        if (summary->threads > 0)
            snprintf(counts.text + size, sizeof counts.text - (size_t)size, "  %zu thread%s",
                     summary->threads, summary->threads == 1 ? "" : "s");
        if (summary->python[0])
            add_fact(&pen, kept + (int)strlen(counts.text) + 2, STYLE_PLAIN, "CPython %s",
                     summary->python);
        add_fact(&pen, kept, STYLE_PLAIN, "%s", counts.text);
    }
    pen_fit(&pen, STYLE_STRONG, command);
    free(command);
}

static int meter_width(const struct screen *screen)
{
    return MAX(4, MIN(40, (screen->area.width - 50) / 3));
}

static const struct {
    const char *label;
    enum metric metric;
    enum style style;
} cpu_parts[] = {
    {"python ", METRIC_PYTHON, STYLE_PYTHON},
    {"native ", METRIC_NATIVE, STYLE_NATIVE},
    {"system ", METRIC_SYSTEM, STYLE_SYSTEM},
};

static double percent_of(const struct basis *basis, enum metric metric)
{
    return basis_percent(basis, basis->total.values[metric]);
}

static void draw_meter(const struct basis *basis, struct pen *pen, int width)
{
    /* The scale is a whole number of cores, and a hair over one does not double it. */
    double full = 100 * fmax(1, ceil(basis_percent(basis, cost_cpu(&basis->total)) / 100 - 0.05));
    pen_text(pen, STYLE_FAINT, "[");
    struct pen meter = pen_take(pen, width - 2);
    int start = meter.x;
    double sum = 0;
    for (size_t i = 0; i < COUNT_OF(cpu_parts); i++) {
        sum += percent_of(basis, cpu_parts[i].metric);
        int end = start + (int)lround(sum / full * (width - 2));
        pen_repeat(&meter, cpu_parts[i].style, "|", end - meter.x);
    }
    pen_text(pen, STYLE_FAINT, "]");
}

static void draw_cpu(const struct screen *screen, struct pen pen)
{
    const struct basis *basis = &screen->summary.basis;
    pen_text(&pen, STYLE_KEY, " CPU ");
    if (!(basis->measured & MEASURED_TIME)) {
        pen_right(&pen, STYLE_FAINT, "-", 7);
        return;
    }
    pen_format(&pen, STYLE_STRONG, "%6.0f%% ", basis_percent(basis, cost_cpu(&basis->total)));
    draw_meter(basis, &pen, meter_width(screen));
    pen_take(&pen, 2);
    for (size_t i = 0; i < COUNT_OF(cpu_parts); i++)
        pen_field(&pen, cpu_parts[i].label, cpu_parts[i].style, "%-3.0f",
                  percent_of(basis, cpu_parts[i].metric));
    if (basis->measured & MEASURED_GPU)
        pen_field(&pen, *gpu_use_mark(&screen->summary) ? "GPU ~" : "GPU ", STYLE_GPU, "%3.0f%%",
                  percent_of(basis, METRIC_GPU));
    struct pen end = pen_take_end(&pen, pen_room(&pen) >= 15 ? 15 : 0);
    if (basis->total.values[METRIC_OVERHEAD] > 0)
        pen_field(&end, "overhead ", STYLE_PLAIN, "%4.1f%%", percent_of(basis, METRIC_OVERHEAD));
    if (basis->measured & MEASURED_GIL)
        pen_field(&pen, "GIL ", STYLE_PLAIN, "%3.0f%%", percent_of(basis, METRIC_GIL_HELD));
    if (percent_of(basis, METRIC_GC) >= 1)
        pen_field(&pen, "GC ", STYLE_PLAIN, "%3.0f%%", percent_of(basis, METRIC_GC));
}

static void draw_rate(struct pen *pen, const char *label, enum style style, struct cell bytes)
{
    char text[sizeof bytes.text + 2];
    snprintf(text, sizeof text, "%s/s", bytes.text);
    pen_field(pen, label, style, "%-9s", text);
}

/* A forecast is rough, and so are its units. */
static void draw_limit(const struct screen *screen, struct pen *pen)
{
    const struct summary *summary = &screen->summary;
    struct cell limit = cell_bytes((double)summary->limit_bytes, false);
    double seconds = (double)screen->limit_in_ns / (double)NS_PER_S;
    bool near = (double)summary->rss.total >= NEAR_LIMIT_SHARE * (double)summary->limit_bytes;
    if (!screen->limit_in_ns)
        pen_field(pen, "limit ", near ? STYLE_WARNING : STYLE_PLAIN, "%s", limit.text);
    else if (seconds < 100)
        pen_field(pen, "limit ", STYLE_WARNING, "%s in ~%.0f s", limit.text, seconds);
    else if (seconds < 100 * 60)
        pen_field(pen, "limit ", STYLE_WARNING, "%s in ~%.0f min", limit.text, seconds / 60);
    else
        pen_field(pen, "limit ", STYLE_WARNING, "%s in ~%.0f h", limit.text, seconds / 3600);
}

static void draw_memory(const struct screen *screen, struct pen pen)
{
    const struct summary *summary = &screen->summary;
    const struct basis *basis = &summary->basis;
    bool measured = basis->measured & MEASURED_MEMORY;
    pen_text(&pen, STYLE_KEY, measured || summary->rss.total == 0 ? " Mem " : " RSS ");
    if (!measured && summary->rss.total == 0) {
        pen_right(&pen, STYLE_FAINT, "-", 7);
        return;
    }
    pen_format(&pen, STYLE_STRONG, "%7s ", cell_bytes((double)summary->memory_bytes, false).text);
    struct chart chart =
        chart_of(summary->trend.memory, summary->trend.count, BYTES_PER_MB, STYLE_MEMORY);
    chart_draw_row(&chart, &pen, meter_width(screen), 0, 1);
    pen_take(&pen, 2);
    pen_field(&pen, "peak ", STYLE_MEMORY, "%-7s",
              cell_bytes((double)MAX(summary->peak_bytes, summary->memory_bytes), false).text);
    if (summary->limit_bytes && summary->memory_is_rss)
        draw_limit(screen, &pen);
    if (!screen->run.totals_only)
        draw_rate(&pen, "growth ", STYLE_MEMORY, cell_bytes(summary->growth_bytes_per_s, true));
    if (basis->measured & MEASURED_COPY)
        draw_rate(&pen, "copy ", STYLE_COPY,
                  cell_bytes(basis_rate(basis, basis->total.values[METRIC_COPY]), false));
    if (measured && summary->memory_is_rss)
        pen_field(&pen, "net ", STYLE_PLAIN, "%s",
                  cell_bytes((double)summary->live_bytes, false).text);
    else if (measured && summary->rss.total > 0)
        pen_field(&pen, "RSS ", STYLE_PLAIN, "%s",
                  cell_bytes((double)summary->rss.total, false).text);
}

void header_draw(struct screen *screen, struct area *area)
{
    if (screen->area.height >= HEADER_TITLE_FROM_ROWS)
        draw_title(screen, pen_at(&screen->theme, area_take_top(area, 1), 0));
    if (screen->area.height >= METERS_FROM_ROWS) {
        draw_cpu(screen, pen_at(&screen->theme, area_take_top(area, 1), 0));
        draw_memory(screen, pen_at(&screen->theme, area_take_top(area, 1), 0));
        gpu_meters_draw(screen, area);
    }
    alerts_draw(screen, area);
}
