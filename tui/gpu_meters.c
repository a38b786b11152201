#include "tui/gpu_meters.h"

#include "profile/query/gpu_use.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    SCREEN_ROWS_PER_DEVICE = 14,
    MAX_DEVICE_ROWS = 4,
    MIN_NAME_WIDTH = 12,
};

static struct label busy_text(const struct record_gpu *gpu, bool own)
{
    struct label label = {"-"};
    if (gpu->flags & (own ? GPU_HAS_OWN_BUSY : GPU_HAS_BUSY))
        snprintf(label.text, sizeof label.text, "%" PRIu64 "%%",
                 own ? gpu->own_busy_percent : gpu->busy_percent);
    return label;
}

static struct label memory_text(const struct record_gpu *gpu, bool own)
{
    struct label label = {"-"};
    if (own && gpu->flags & GPU_HAS_OWN_BYTES)
        snprintf(label.text, sizeof label.text, "%s",
                 cell_bytes((double)gpu->own_bytes, false).text);
    if (!own && gpu->flags & GPU_HAS_BYTES)
        snprintf(label.text, sizeof label.text, "%s of %s",
                 cell_bytes((double)gpu->used_bytes, false).text,
                 cell_bytes((double)gpu->total_bytes, false).text);
    return label;
}

static struct label number_text(const struct record_gpu *gpu)
{
    struct label label = {""};
    if (gpu->device < GPU_UNNUMBERED)
        snprintf(label.text, sizeof label.text, "%" PRIu64 ": ", gpu->device);
    return label;
}

static void draw_device(struct pen *pen, const struct gpu *gpu)
{
    const struct record_gpu *reading = &gpu->reading;
    if (reading->flags & GPU_IN_USE) {
        pen_format(pen, STYLE_STRONG, "%7s ", busy_text(reading, true).text);
        pen_format(pen, STYLE_GPU, "%-8s ", memory_text(reading, true).text);
    } else {
        pen_format(pen, STYLE_FAINT, "%7s ", "-");
    }
    if (reading->flags & (GPU_HAS_BUSY | GPU_HAS_BYTES)) {
        pen_text(pen, STYLE_FAINT, "whole device ");
        pen_format(pen, STYLE_PLAIN, "%4s  %-18s ", busy_text(reading, false).text,
                   memory_text(reading, false).text);
    }
    char *name = alloc_format("%s%s", number_text(reading).text, gpu->name);
    if (pen_room(pen) >= MIN_NAME_WIDTH)
        pen_fit(pen, STYLE_FAINT, name);
    free(name);
}

static void draw_crowd(struct pen *pen, const struct gpu *gpus, size_t count)
{
    bool own = gpus->reading.flags & GPU_HAS_OWN_BUSY;
    pen_text(pen, STYLE_FAINT, own ? " " : " whole devices  ");
    for (size_t i = 0; i < count; i++)
        pen_field(pen, number_text(&gpus[i].reading).text, STYLE_GPU, "%4s",
                  busy_text(&gpus[i].reading, own).text);
}

static void draw_devices(const struct screen *screen, struct area *area)
{
    if (screen->state == SESSION_FINISHED)
        return;
    struct gpu gpus[PROFILE_MAX_GPUS];
    size_t count = gpus_query(screen->profile, screen->query.process, gpus);
    size_t room = (size_t)MIN(MAX_DEVICE_ROWS, screen->area.height / SCREEN_ROWS_PER_DEVICE);
    /* Readings are of the present, which is not what a held screen shows. */
    for (size_t i = 0; screen->period.held && i < count; i++)
        gpus[i].reading.flags &= GPU_IN_USE;
    for (size_t row = 0; room && row < (count > room ? 1 : count); row++) {
        struct pen pen = pen_at(&screen->theme, area_take_top(area, 1), 0);
        pen_text(&pen, STYLE_KEY, " GPU ");
        if (count > room)
            draw_crowd(&pen, gpus, count);
        else
            draw_device(&pen, &gpus[row]);
    }
}

static void draw_idle(struct screen *screen, struct pen *pen)
{
    double percent = gpu_use_idle_percent(&screen->summary.basis);
    pen_text(pen, STYLE_KEY, "idle ");
    if (percent < 0)
        pen_text(pen, STYLE_FAINT, "-");
    else
        pen_format(pen, STYLE_STRONG, "%.0f%%", percent);
    if (percent >= 0.5 && screen->gpu_idlest_line) {
        struct place place = profile_line(screen->profile, screen->gpu_idlest_line);
        pen_text(pen, STYLE_STRONG, ": ");
        pen_fit_tail(pen, STYLE_ACCENT, catalog_where(&screen->catalog, place).text);
    }
    pen_take(pen, 2);
}

static void draw_memory(const struct screen *screen, struct pen *pen)
{
    const struct summary *summary = &screen->summary;
    const int64_t *values = summary->basis.total.values;
    struct cell spare = cell_bytes((double)values[METRIC_GPU_SPARE], false);
    /* Device memory belongs to no thread. */
    if (!screen->query.thread)
        pen_field(pen, "held ", STYLE_GPU, "%s",
                  cell_bytes((double)values[METRIC_GPU_LIVE], false).text);
    pen_field(pen, "peak ", STYLE_GPU, "%s",
              cell_bytes((double)summary->gpu_peak_bytes, false).text);
    if (values[METRIC_GPU_SPARE] &&
        !pen_field(pen, "reserved but unused ", STYLE_GPU, "%s", spare.text))
        pen_field(pen, "unused ", STYLE_GPU, "%s", spare.text);
}

void gpu_meters_draw(struct screen *screen, struct area *area)
{
    unsigned measured = screen->summary.basis.measured;
    if (measured & (MEASURED_GPU_IDLE | MEASURED_GPU_MEMORY) &&
        screen->area.height >= SCREEN_ROWS_PER_DEVICE) {
        struct pen pen = pen_at(&screen->theme, area_take_top(area, 1), 0);
        pen_text(&pen, STYLE_KEY, " GPU ");
        if (measured & MEASURED_GPU_IDLE)
            draw_idle(screen, &pen);
        if (measured & MEASURED_GPU_MEMORY)
            draw_memory(screen, &pen);
    }
    draw_devices(screen, area);
}

char *gpu_meters_describe(const struct gpu *gpu)
{
    const struct record_gpu *reading = &gpu->reading;
    return alloc_format("%s%s. This program: %s busy, memory %s. Whole device: %s busy, memory %s",
                        number_text(reading).text, gpu->name, busy_text(reading, true).text,
                        memory_text(reading, true).text, busy_text(reading, false).text,
                        memory_text(reading, false).text);
}

const char *gpu_meters_method(const struct summary *summary)
{
    if (summary->flags & STATUS_GPU_ESTIMATED)
        return "~ marks an estimate, which lands on lines that wait for the GPU; Alerts says why";
    if (summary->flags & STATUS_GPU_SCALED)
        return "~ marks scaled times: the program launches so often that only a share of the time "
               "is traced; Alerts has that share. Device memory is exact";
    if (summary->basis.measured & MEASURED_GPU)
        return "the device time of each kernel and copy, on the line that launched it";
    if (summary->flags & STATUS_GPU_OFF)
        return "not measured: turned off by --no-gpu or --cpu-only";
    if (summary->flags & STATUS_GPU_UNTRACED)
        return "not measured: Alerts says why, and NVML has no figure for the process";
    return "not measured: it needs a launch by pytop, an NVIDIA GPU and a program that starts CUDA";
}
