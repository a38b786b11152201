#include "tui/views/detail_facts.h"

#include "tui/chart.h"
#include "tui/items.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    LABEL_WIDTH = 8,
    CONTEXT_FROM_ROWS = 30,
    CONTEXT_LINES = 2,
    CHARTS_FROM_ROWS = 13,
    CHART_MIN_WIDTH = 26,
    HISTORY_POINTS = 40,
    BLOCKS_SEARCHED = 64,
};

enum {
    CHART_CPU = 1,
    CHART_WAIT = 2,
    CHART_MEMORY = 4,
    CHART_GPU_MEMORY = 8,
};

struct part {
    const char *label;
    enum metric metric;
    enum style style;
};

static const struct part cpu_parts[] = {
    {"python ", METRIC_PYTHON, STYLE_PYTHON},
    {"native ", METRIC_NATIVE, STYLE_NATIVE},
    {"system ", METRIC_SYSTEM, STYLE_SYSTEM},
    {"of which GC ", METRIC_GC, STYLE_PLAIN},
};

static const struct part wait_parts[] = {
    {"I/O ", METRIC_WAIT_IO, STYLE_WAIT},
    {"sleep ", METRIC_WAIT_SLEEP, STYLE_WAIT},
    {"lock ", METRIC_WAIT_LOCK, STYLE_WAIT},
    {"GIL ", METRIC_WAIT_GIL, STYLE_WAIT},
    {"runnable ", METRIC_WAIT_RUNNABLE, STYLE_WAIT},
};

static unsigned telling_charts(const struct detail *detail)
{
    const struct cost *cost = &detail->total.cost;
    struct chart memory = chart_of(detail->trend.memory, detail->trend.count, 0, STYLE_MEMORY);
    struct chart device = chart_of(detail->trend.gpu_memory, detail->trend.count, 0, STYLE_GPU);
    return (basis_percent(&detail->basis, cost_cpu(cost)) >= 0.5 ? CHART_CPU : 0) |
           (basis_percent(&detail->basis, cost_wait(cost)) >= 0.5 ? CHART_WAIT : 0) |
           (memory.high - memory.low >= BYTES_PER_MB / 4 ? CHART_MEMORY : 0) |
           (device.high - device.low >= BYTES_PER_MB / 4 ? CHART_GPU_MEMORY : 0);
}

void detail_facts_refresh(struct detail_facts *facts, struct screen *screen, uint32_t line_id)
{
    if (facts->detail.own.id != line_id)
        facts->charts = 0;
    detail_query(&facts->detail, screen->profile, &screen->query, line_id, HISTORY_POINTS);
    facts->leak = leak_story_of_line(screen->profile, &screen->query, line_id, false);
    facts->gpu_leak = leak_story_of_line(screen->profile, &screen->query, line_id, true);
    facts->charts |= telling_charts(&facts->detail);
    struct loop_block blocks[BLOCKS_SEARCHED];
    size_t count = tasks_loop_blocks(screen->profile, &screen->query, blocks, COUNT_OF(blocks));
    facts->block = (struct loop_block){0};
    for (size_t i = 0; i < count; i++)
        if (blocks[i].line_id == line_id)
            facts->block = blocks[i];
}

void detail_facts_free(struct detail_facts *facts)
{
    detail_free(&facts->detail);
}

static struct pen start_row(const struct screen *screen, struct area *area, const char *label)
{
    struct pen pen = pen_at(&screen->theme, area_take_top(area, area->height > 3), 0);
    struct pen name = pen_take(&pen, LABEL_WIDTH);
    pen_format(&name, STYLE_KEY, " %s", label);
    return pen;
}

static void draw_subject(struct screen *screen, const struct detail *detail, struct area *area)
{
    struct place place = screen_page(screen)->place;
    const struct source_text *text = catalog_text(&screen->catalog, place.file_id);
    if (area->height < CONTEXT_FROM_ROWS || place.line > text->lines.count || place.line == 0) {
        struct pen pen = start_row(screen, area, place.kind == FRAME_PYTHON ? "Line" : "Name");
        pen.hot = detail->own.hot;
        items_draw_statement(screen, place, &pen);
        pen.hot = false;
        if (place.kind != FRAME_MARKER && pen_room(&pen) > 10)
            pen_format(&pen, STYLE_FAINT, "  in %s", place.line ? place.function : place.file);
        return;
    }
    struct pen pen = start_row(screen, area, "In");
    pen_fit(&pen, STYLE_STRONG, place.function);
    pen_take(&pen, 2);
    pen_fit_tail(&pen, STYLE_FAINT, catalog_path(&screen->catalog, place));
    const char *caveat = catalog_caveat(&screen->catalog, place.file_id);
    if (caveat)
        pen_format(&pen, STYLE_WARNING, "  %s", caveat);
    size_t last = MIN(text->lines.count, place.line + CONTEXT_LINES);
    for (size_t line = MAX(place.line, CONTEXT_LINES + 1) - CONTEXT_LINES; line <= last; line++) {
        pen = pen_at(&screen->theme, area_take_top(area, 1), 0);
        pen.hot = line == place.line && detail->own.hot;
        pen_format(&pen, line == place.line ? STYLE_KEY : STYLE_FAINT, " %s%5zu ",
                   line == place.line ? "›" : " ", line);
        pen_source(&pen, source_text_line(text, line), screen_page(screen)->list.skipped);
    }
    area_take_top(area, 1);
}

static void draw_split(struct pen *pen, const struct detail *detail, int64_t sum_ns,
                       const struct part *parts, size_t count)
{
    struct pen sum = pen_take(pen, 6);
    pen_format(&sum, STYLE_STRONG, "%.0f%%", basis_percent(&detail->basis, sum_ns));
    for (size_t i = 0; i < count; i++) {
        double percent = basis_percent(&detail->basis, detail->total.cost.values[parts[i].metric]);
        if (percent >= 0.5)
            pen_field(pen, parts[i].label, parts[i].style, "%.0f%%", percent);
    }
}

/* It explains a busy line that is not hot, so it takes another row before it is left out. */
static void draw_spinning(const struct screen *screen, const struct detail *detail,
                          struct area *area, struct pen *pen)
{
    static const char label[] = "of which waiting for the GPU ";
    double percent = basis_percent(&detail->basis, detail->total.cost.values[METRIC_GPU_WAIT]);
    if (percent < 0.5)
        return;
    if (pen_room(pen) < (int)(strlen(label) + strlen("100%")))
        *pen = start_row(screen, area, "");
    pen_field(pen, label, STYLE_GPU, "%.0f%%", percent);
}

static void draw_time(const struct screen *screen, const struct detail *detail, struct area *area)
{
    const struct cost *cost = &detail->total.cost;
    const struct basis *basis = &detail->basis;
    struct pen pen = start_row(screen, area, "CPU");
    draw_split(&pen, detail, cost_cpu(cost), cpu_parts, COUNT_OF(cpu_parts));
    draw_spinning(screen, detail, area, &pen);
    double own = basis_percent(basis, cost_cpu(&detail->own.cost));
    if (basis_percent(basis, cost_cpu(cost)) - own >= 1)
        pen_field(&pen, "charged to this line ", STYLE_PLAIN, "%.0f%%", own);
    if (cost->values[METRIC_SAMPLES] > 0)
        pen_field(&pen, "samples ", STYLE_PLAIN, "%" PRId64, cost->values[METRIC_SAMPLES]);

    pen = start_row(screen, area, "Wait");
    draw_split(&pen, detail, cost_wait(cost), wait_parts, COUNT_OF(wait_parts));
    if (cost->values[METRIC_TASK_WAIT] > 0)
        pen_field(&pen, "tasks awaited here ", STYLE_WAIT, "%s",
                  cell_duration(cost->values[METRIC_TASK_WAIT]).text);
    if (!(basis->measured & MEASURED_GPU))
        return;
    pen = start_row(screen, area, "GPU");
    draw_split(&pen, detail, cost->values[METRIC_GPU], NULL, 0);
    if (screen->summary.flags & STATUS_GPU_ESTIMATED)
        pen_text(&pen, STYLE_FAINT, "estimated  ");
    else if (screen->summary.flags & STATUS_GPU_SCALED)
        pen_text(&pen, STYLE_FAINT, "scaled  ");
    if (basis->measured & MEASURED_GPU_IDLE)
        pen_field(&pen, "idle meanwhile ", STYLE_GPU, "%.0f%%",
                  basis_percent(basis, cost->values[METRIC_GPU_IDLE]));
    if (basis->measured & MEASURED_GPU_COPY)
        pen_field(&pen, "transfers ", STYLE_COPY, "%s/s",
                  cell_bytes(basis_rate(basis, cost->values[METRIC_GPU_COPY]), false).text);
}

static void draw_memory(const struct screen *screen, const struct detail *detail, struct area *area)
{
    const int64_t *values = detail->total.cost.values;
    struct pen pen = start_row(screen, area, "Memory");
    if (!(detail->basis.measured & MEASURED_MEMORY)) {
        pen_text(&pen, STYLE_FAINT, "not measured");
        return;
    }
    if (!screen->query.thread)
        pen_field(&pen, "net ", STYLE_MEMORY, "%s", cell_bytes(values[METRIC_LIVE], true).text);
    if (detail->own.peak_bytes > 0)
        pen_field(&pen, "peak ", STYLE_MEMORY, "%s",
                  cell_bytes(detail->own.peak_bytes, false).text);
    pen_field(&pen, "allocated ", STYLE_MEMORY, "%s", cell_bytes(values[METRIC_ALLOC], false).text);
    if (values[METRIC_ALLOC] > 0)
        pen_field(&pen, "by Python ", STYLE_MEMORY, "%.0f%%",
                  100 * (double)values[METRIC_PYTHON_ALLOC] / (double)values[METRIC_ALLOC]);
    if (values[METRIC_COPY] == 0)
        return;
    pen = start_row(screen, area, "Copies");
    pen_format(&pen, STYLE_COPY, "%s/s  ",
               cell_bytes(basis_rate(&detail->basis, values[METRIC_COPY]), false).text);
    pen_field(&pen, "in all ", STYLE_COPY, "%s", cell_bytes(values[METRIC_COPY], false).text);
}

static void draw_resident(const struct screen *screen, const struct detail *detail,
                          struct area *area)
{
    const int64_t *values = detail->total.cost.values;
    int64_t highest = detail->own.resident_peak_bytes;
    if (screen->query.thread ||
        (double)MAX(highest, MAX(values[METRIC_RESIDENT], values[METRIC_AT_PEAK])) < BYTES_PER_MB)
        return;
    struct pen pen = start_row(screen, area, "RES");
    pen_format(&pen, STYLE_MEMORY, "%s", cell_bytes(values[METRIC_RESIDENT], false).text);
    pen_text(&pen, STYLE_PLAIN,
             row_is_first_touch(&detail->total, false) ? " first touched by it  " : "  ");
    if (highest > 0)
        pen_field(&pen, "highest ", STYLE_MEMORY, "%s", cell_bytes(highest, false).text);
    pen_field(&pen, "at the peak ", STYLE_MEMORY, "%s",
              cell_bytes(values[METRIC_AT_PEAK], false).text);
}

static void draw_gpu_memory(const struct screen *screen, const struct detail *detail,
                            struct area *area)
{
    const int64_t *values = detail->total.cost.values;
    int64_t peak = detail->own.gpu_peak_bytes;
    if (screen->query.thread || !(peak || values[METRIC_GPU_LIVE] || values[METRIC_GPU_AT_PEAK] ||
                                  values[METRIC_GPU_AT_OOM]))
        return;
    struct pen pen = start_row(screen, area, "Device");
    pen_field(&pen, "held ", STYLE_GPU, "%s", cell_bytes(values[METRIC_GPU_LIVE], false).text);
    if (peak > 0)
        pen_field(&pen, "peak ", STYLE_GPU, "%s", cell_bytes(peak, false).text);
    pen_field(&pen, "at the peak ", STYLE_GPU, "%s",
              cell_bytes(values[METRIC_GPU_AT_PEAK], false).text);
    if (detail->basis.measured & MEASURED_GPU_OOM)
        pen_field(&pen, "when it ran out ", STYLE_GPU, "%s",
                  cell_bytes(values[METRIC_GPU_AT_OOM], false).text);
}

void detail_facts_draw_leak(struct pen *pen, const struct leak_story *story)
{
    const struct leak *leak = &story->leak;
    if (leak->on_gpu)
        pen_text(pen, STYLE_GPU, "GPU ");
    if (story->state != LEAK_GROWING) {
        pen_format(pen, story->state == LEAK_STOPPED ? STYLE_PLAIN : STYLE_WARNING, "%s  ",
                   leak_story_course(story).text);
        pen_field(pen, "at ", STYLE_PLAIN, "%s/s for %s", cell_bytes(leak->bytes_per_s, true).text,
                  cell_duration(leak->span_ns).text);
        return;
    }
    pen_format(pen, STYLE_WARNING, "%s/s  ", cell_bytes(leak->bytes_per_s, true).text);
    pen_field(pen, "likelihood ", STYLE_PLAIN, "%.0f%%", fmin(99, 100 * leak->likelihood));
    pen_field(pen, "grew ", STYLE_PLAIN, "%s in %s", cell_bytes(leak->grown_bytes, false).text,
              cell_duration(leak->span_ns).text);
    if (leak->blocks_born > 0)
        pen_field(pen, "kept ", STYLE_PLAIN, "%" PRId64 " of %" PRId64 "%s",
                  MAX(0, leak->blocks_born - leak->blocks_freed), leak->blocks_born,
                  pen_room(pen) <= 32 ? ""
                  : leak->on_gpu      ? " blocks"
                                      : " sampled blocks");
}

static void draw_chart(const struct screen *screen, struct area area, const char *name,
                       struct chart chart)
{
    char percent[32];
    snprintf(percent, sizeof percent, "%.0f%%", chart.high);
    struct cell bytes = cell_bytes(chart.high - chart.low, false);
    chart_draw(&chart, &screen->theme, area,
               chart.style == STYLE_MEMORY || chart.style == STYLE_GPU ? bytes.text : percent,
               name);
}

static void draw_history(const struct screen *screen, const struct detail_facts *facts,
                         struct area area)
{
    const struct trend *trend = &facts->detail.trend;
    unsigned charts = facts->charts ? facts->charts : CHART_CPU;
    if (__builtin_popcount(charts) * CHART_MIN_WIDTH > area.width && (charts & CHART_CPU))
        charts &= ~CHART_WAIT;
    area.width /= __builtin_popcount(charts);
    if (charts & CHART_CPU) {
        draw_chart(screen, area, "CPU", chart_of(trend->cpu, trend->count, 10, STYLE_PYTHON));
        area.x += area.width;
    }
    if (charts & CHART_WAIT) {
        draw_chart(screen, area, "wait", chart_of(trend->wait, trend->count, 10, STYLE_WAIT));
        area.x += area.width;
    }
    if (charts & CHART_MEMORY) {
        draw_chart(screen, area, "memory",
                   chart_of(trend->memory, trend->count, BYTES_PER_MB, STYLE_MEMORY));
        area.x += area.width;
    }
    if (charts & CHART_GPU_MEMORY)
        draw_chart(screen, area, "GPU mem",
                   chart_of(trend->gpu_memory, trend->count, BYTES_PER_MB, STYLE_GPU));
}

static void draw_figures(const struct screen *screen, const struct detail_facts *facts,
                         struct area *area)
{
    draw_time(screen, &facts->detail, area);
    draw_gpu_memory(screen, &facts->detail, area);
    if (facts->gpu_leak.leak.likelihood > 0) {
        struct pen pen = start_row(screen, area, "Leak");
        detail_facts_draw_leak(&pen, &facts->gpu_leak);
    }
    if (facts->block.count > 0) {
        struct pen pen = start_row(screen, area, "Loop");
        pen_format(&pen, STYLE_WARNING, "blocked %" PRIu64 " time%s  ", facts->block.count,
                   facts->block.count == 1 ? "" : "s");
        pen_field(&pen, "longest ", STYLE_PLAIN, "%s", cell_duration(facts->block.longest_ns).text);
        pen_field(&pen, "in all ", STYLE_PLAIN, "%s", cell_duration(facts->block.total_ns).text);
    }
    draw_resident(screen, &facts->detail, area);
    draw_memory(screen, &facts->detail, area);
    if (facts->leak.leak.likelihood > 0) {
        struct pen pen = start_row(screen, area, "Leak");
        detail_facts_draw_leak(&pen, &facts->leak);
        pen = start_row(screen, area, "Types");
        pen_fit(&pen, STYLE_PLAIN,
                leak_story_types(&facts->leak, screen->profile, OBJECT_TYPES_KEPT).text);
    }
}

void detail_facts_draw(struct screen *screen, const struct detail_facts *facts, struct area *area)
{
    bool charted = area->height >= CHARTS_FROM_ROWS && facts->detail.trend.count > 0;
    draw_subject(screen, &facts->detail, area);
    draw_figures(screen, facts, area);
    if (!charted)
        return;
    if (area->height >= CONTEXT_FROM_ROWS - 10)
        area_take_top(area, 1);
    draw_history(screen, facts, area_take_top(area, MAX(2, MIN(8, area->height / 5))));
}

void detail_facts_draw_brief(struct screen *screen, const struct detail_facts *facts,
                             struct area area)
{
    struct area figures = area;
    draw_figures(screen, facts, &figures);
    if (facts->detail.trend.count > 0)
        draw_history(screen, facts, area_take_bottom(&figures, area.height / 2));
}
