#include "profile/query/columns.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "profile/query/sparkline.h"
#include "profile/query/tally.h"

#define LEAST_PERCENT 1.0
#define LEAST_SECONDS 0.01
/* CPU time under LEAST_PERCENT shows if it is this part of the top row's, and at least this. */
#define QUIET_SHARE 0.1
#define QUIET_PERCENT 0.01
#define LEAST_MB 1.0
#define LEAST_MB_PER_S 0.5
/* Two figures of memory tell the same story if they are within either of these. */
#define NEWS_MB 8.0
#define NEWS_SHARE 0.25

#define PERCENT_OF(name, time_ns)                                                                  \
    static double name(const struct row *row, const struct basis *basis)                           \
    {                                                                                              \
        return basis_percent(basis, time_ns);                                                      \
    }

PERCENT_OF(python_percent, row->cost.values[METRIC_PYTHON])
PERCENT_OF(native_percent, row->cost.values[METRIC_NATIVE])
PERCENT_OF(system_percent, row->cost.values[METRIC_SYSTEM])
PERCENT_OF(gpu_percent, row->cost.values[METRIC_GPU])
PERCENT_OF(gpu_idle_percent, row->cost.values[METRIC_GPU_IDLE])
PERCENT_OF(gil_percent, row->cost.values[METRIC_GIL_HELD])
PERCENT_OF(wait_percent, cost_wait(&row->cost))
PERCENT_OF(cpu_percent, cost_cpu(&row->cost))
PERCENT_OF(wall_percent, cost_wall(&row->cost))
PERCENT_OF(total_cpu_percent, row->total_cpu_ns)
PERCENT_OF(total_wall_percent, row->total_wall_ns)

#define MB_OF(name, bytes)                                                                         \
    static double name(const struct row *row, const struct basis *basis)                           \
    {                                                                                              \
        (void)basis;                                                                               \
        return (double)(bytes) / BYTES_PER_MB;                                                     \
    }

MB_OF(net_mb, row->cost.values[METRIC_LIVE])
MB_OF(peak_mb, row->peak_bytes)
MB_OF(resident_mb, row->cost.values[METRIC_RESIDENT])
MB_OF(resident_peak_mb, row->resident_peak_bytes)
MB_OF(at_peak_mb, row->cost.values[METRIC_AT_PEAK])
MB_OF(gpu_mb, row->cost.values[METRIC_GPU_LIVE])
MB_OF(gpu_peak_mb, row->gpu_peak_bytes)
MB_OF(gpu_at_peak_mb, row->cost.values[METRIC_GPU_AT_PEAK])
MB_OF(gpu_at_oom_mb, row->cost.values[METRIC_GPU_AT_OOM])

static bool differs_from_net(const struct row *row)
{
    double resident = resident_mb(row, NULL), net = fmax(net_mb(row, NULL), 0);
    return fabs(resident - net) >= fmax(NEWS_MB, NEWS_SHARE * fmax(resident, net));
}

static double samples(const struct row *row, const struct basis *basis)
{
    (void)basis;
    return (double)row->cost.values[METRIC_SAMPLES];
}

static double alloc_percent(const struct row *row, const struct basis *basis)
{
    double total = (double)basis->total.values[METRIC_ALLOC];
    return total > 0 ? 100 * (double)row->cost.values[METRIC_ALLOC] / total : 0;
}

static double python_memory_percent(const struct row *row, const struct basis *basis)
{
    double bytes = (double)row->cost.values[METRIC_ALLOC];
    /* A part of next to nothing would be noise. */
    if (bytes <= 0 || (alloc_percent(row, basis) < LEAST_PERCENT && net_mb(row, basis) < LEAST_MB))
        return 0;
    return fmin(100 * (double)row->cost.values[METRIC_PYTHON_ALLOC] / bytes, 100);
}

static double copy_mb_per_s(const struct row *row, const struct basis *basis)
{
    return basis_rate(basis, row->cost.values[METRIC_COPY]) / BYTES_PER_MB;
}

/* Falls back on "12k", "3M" and so on when the digits do not fit. */
static void write_fitted(struct cell *cell, double value, int width, int decimals, bool sign)
{
    static const char *const suffixes[] = {"", "k", "M", "G", "T", "P", "E"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        if (snprintf(cell->text, sizeof cell->text, sign ? "%+.*f%s" : "%.*f%s", i ? 0 : decimals,
                     value, suffixes[i]) <= width)
            return;
        value /= 1000;
    }
    snprintf(cell->text, sizeof cell->text, "many");
}

static void format_whole(struct cell *cell, double value, int width)
{
    if (value >= 1)
        write_fitted(cell, value, width, 0, false);
}

static void format_change(struct cell *cell, double value, int width)
{
    if (fabs(value) >= LEAST_MB)
        write_fitted(cell, value, width, 0, true);
}

static void format_rate(struct cell *cell, double value, int width)
{
    if (value >= LEAST_MB_PER_S)
        write_fitted(cell, value, width, value < 9.95, false);
}

#define TIME(...)                                                                                  \
    {                                                                                              \
        .needs = MEASURED_TIME, .format = format_whole, __VA_ARGS__                                \
    }

#define GPU_MB(...)                                                                                \
    {                                                                                              \
        .needs = MEASURED_GPU_MEMORY, .hue = HUE_GPU, .format = format_whole, __VA_ARGS__          \
    }

static const struct column columns[COLUMN_COUNT] = {
    [COLUMN_PYTHON] = TIME(.title = "PY%", .name = "python", .width = 4, .drop_order = 0,
                           .hue = HUE_PYTHON, .share_of = COLUMN_CPU, .value = python_percent,
                           .help = "CPU time interpreting bytecode"),
    [COLUMN_NATIVE] = TIME(.title = "NAT%", .name = "native", .width = 4, .drop_order = 1,
                           .hue = HUE_NATIVE, .share_of = COLUMN_CPU, .value = native_percent,
                           .help = "CPU time in C: built-in calls and extensions"),
    [COLUMN_SYSTEM] =
        TIME(.title = "SYS%", .name = "system", .width = 4, .drop_order = 6, .hue = HUE_SYSTEM,
             .share_of = COLUMN_CPU, .value = system_percent, .help = "CPU time in the kernel"),
    [COLUMN_WAIT] = TIME(.title = "WAIT%", .name = "wait", .width = 5, .drop_order = 3,
                         .hue = HUE_WAIT, .share_of = COLUMN_WAIT, .value = wait_percent,
                         .help = "time off the CPU: I/O, sleep, locks, the GIL, a busy machine"),
    [COLUMN_GPU] = {.title = "GPU%",
                    .name = "gpu",
                    .width = 4,
                    .drop_order = 4,
                    .needs = MEASURED_GPU,
                    .hue = HUE_GPU,
                    .share_of = COLUMN_GPU,
                    .value = gpu_percent,
                    .format = format_whole,
                    .help = "device time of the work that this line launched"},
    [COLUMN_GPU_IDLE] =
        {.title = "IDLE%",
         .name = "gpu-idle",
         .width = 5,
         .drop_order = 1,
         .needs = MEASURED_GPU_IDLE,
         .hue = HUE_GPU,
         .share_of = COLUMN_GPU_IDLE,
         .value = gpu_idle_percent,
         .format = format_whole,
         .help = "time for which the GPU had nothing to do while the host was on this line"},
    [COLUMN_GPU_MEMORY] =
        GPU_MB(.title = "GPU MB", .name = "gpu-mem", .width = 6, .drop_order = 1, .value = gpu_mb,
               .help = "device memory that this line allocated and still holds"),
    [COLUMN_RESIDENT] =
        {.title = "RES MB",
         .name = "res",
         .width = 6,
         .drop_order = 1,
         .needs = MEASURED_RESIDENT,
         .hue = HUE_MEMORY,
         .has_news = differs_from_net,
         .value = resident_mb,
         .format = format_whole,
         .help = "resident now, in pages that this line touched, whatever allocated them"},
    [COLUMN_NET] = {.title = "NET MB",
                    .name = "net",
                    .width = 6,
                    .drop_order = 2,
                    .needs = MEASURED_MEMORY,
                    .hue = HUE_MEMORY,
                    .value = net_mb,
                    .format = format_change,
                    .help = "allocated here and not yet freed; in a window, the change"},
    [COLUMN_ALLOC] = {.title = "ALLOC%",
                      .name = "alloc",
                      .width = 6,
                      .drop_order = 7,
                      .needs = MEASURED_MEMORY,
                      .hue = HUE_MEMORY,
                      .value = alloc_percent,
                      .format = format_whole,
                      .help = "share of all bytes allocated in view, freed or not"},
    [COLUMN_PYTHON_MEMORY] = {.title = "PYMEM%",
                              .name = "pymem",
                              .width = 6,
                              .drop_order = 10,
                              .needs = MEASURED_MEMORY,
                              .hue = HUE_MEMORY,
                              .value = python_memory_percent,
                              .format = format_whole,
                              .help = "the part of those bytes that Python's allocator gave"},
    [COLUMN_COPY] = {.title = "COPY MB/s",
                     .name = "copy",
                     .width = 9,
                     .drop_order = 5,
                     .needs = MEASURED_COPY,
                     .hue = HUE_COPY,
                     .value = copy_mb_per_s,
                     .format = format_rate,
                     .help = "memcpy and memmove traffic"},
    [COLUMN_CPU_TREND] = {.title = "CPU",
                          .width = COLUMN_TREND_POINTS,
                          .drop_order = 8,
                          .needs = MEASURED_TIME,
                          .hue = HUE_PYTHON,
                          .value = cpu_percent,
                          .help = "CPU time over the window"},
    [COLUMN_MEMORY_TREND] = {.title = "MEMORY",
                             .width = COLUMN_TREND_POINTS,
                             .drop_order = 9,
                             .needs = MEASURED_MEMORY,
                             .hue = HUE_MEMORY,
                             .value = net_mb,
                             .help = "net memory over the window"},
    [COLUMN_GPU_MEMORY_TREND] = {.title = "GPU MEM",
                                 .width = COLUMN_TREND_POINTS,
                                 .drop_order = 8,
                                 .needs = MEASURED_GPU_MEMORY,
                                 .hue = HUE_GPU,
                                 .value = gpu_mb,
                                 .help = "the change in device memory over the window"},
    [COLUMN_CPU] = TIME(.title = "CPU%", .name = "cpu", .width = 4, .share_of = COLUMN_CPU,
                        .value = cpu_percent, .help = "Python, native and kernel time together"),
    [COLUMN_WALL] =
        TIME(.title = "WALL%", .name = "wall", .width = 5, .drop_order = 3, .share_of = COLUMN_WALL,
             .value = wall_percent, .help = "CPU time and waiting together"),
    [COLUMN_PEAK] = {.title = "PEAK MB",
                     .name = "peak",
                     .width = 7,
                     .drop_order = 5,
                     .needs = MEASURED_MEMORY,
                     .hue = HUE_MEMORY,
                     .tables = 1 << TABLE_LINES,
                     .value = peak_mb,
                     .format = format_whole,
                     .help = "the most that this line has held at once"},
    [COLUMN_RESIDENT_PEAK] = {.title = "RES PEAK",
                              .name = "res-peak",
                              .width = 8,
                              .drop_order = 6,
                              .needs = MEASURED_RESIDENT,
                              .hue = HUE_MEMORY,
                              .tables = 1 << TABLE_LINES,
                              .value = resident_peak_mb,
                              .format = format_whole,
                              .help = "the most MB that this line has had resident at once"},
    [COLUMN_AT_PEAK] = {.title = "AT PEAK",
                        .name = "at-peak",
                        .width = 7,
                        .drop_order = 6,
                        .needs = MEASURED_RESIDENT,
                        .hue = HUE_MEMORY,
                        .value = at_peak_mb,
                        .format = format_whole,
                        .help = "the MB that this line had resident when the RSS was highest"},
    [COLUMN_GPU_PEAK] =
        GPU_MB(.title = "GPU PEAK", .name = "gpu-peak", .width = 8, .drop_order = 4,
               .tables = 1 << TABLE_LINES, .value = gpu_peak_mb,
               .help = "the most MB of device memory that this line has held at once"),
    [COLUMN_GPU_AT_PEAK] =
        GPU_MB(.title = "GPU AT PEAK", .name = "gpu-at-peak", .width = 11, .drop_order = 6,
               .value = gpu_at_peak_mb,
               .help = "the MB of device memory that this line held when its process held most"),
    [COLUMN_GPU_AT_OOM] =
        {.title = "GPU AT OOM",
         .name = "gpu-at-oom",
         .width = 10,
         .drop_order = 6,
         .needs = MEASURED_GPU_OOM,
         .hue = HUE_GPU,
         .value = gpu_at_oom_mb,
         .format = format_whole,
         .help = "the MB of device memory that this line held when its process last ran out"},
    [COLUMN_SAMPLES] = TIME(.title = "SAMPLES", .name = "samples", .width = 7, .drop_order = 11,
                            .value = samples, .help = "how many samples the CPU time rests on"),
    [COLUMN_GIL] = {.title = "GIL%",
                    .name = "gil",
                    .width = 4,
                    .drop_order = 4,
                    .needs = MEASURED_GIL,
                    .share_of = COLUMN_CPU,
                    .value = gil_percent,
                    .format = format_whole,
                    .help = "CPU time spent holding the GIL"},
    [COLUMN_TOTAL_CPU] =
        TIME(.title = "TOTAL%", .name = "total", .width = 6, .tables = 1 << TABLE_FUNCTIONS,
             .share_of = COLUMN_CPU, .value = total_cpu_percent,
             .help = "CPU time of a function with all that it calls"),
    [COLUMN_TOTAL_WALL] =
        TIME(.title = "TOTWALL%", .name = "total-wall", .width = 8, .drop_order = 4,
             .tables = 1 << TABLE_FUNCTIONS, .share_of = COLUMN_WALL, .value = total_wall_percent,
             .help = "wall time of a function with all that it calls"),
};

const struct column *column_get(enum column_id id)
{
    return &columns[id];
}

bool column_find(const char *name, enum column_id *id)
{
    if (strcasecmp(name, "memory") == 0 || strcasecmp(name, "mem") == 0)
        name = columns[COLUMN_NET].name;
    if (strcasecmp(name, "resident") == 0 || strcasecmp(name, "rss") == 0)
        name = columns[COLUMN_RESIDENT].name;
    for (*id = 0; *id < COLUMN_COUNT; (*id)++) {
        const struct column *column = &columns[*id];
        size_t stem = strcspn(column->title, "% ");
        if (column->name &&
            (strcasecmp(name, column->name) == 0 || strcasecmp(name, column->title) == 0 ||
             (strlen(name) == stem && strncasecmp(name, column->title, stem) == 0)))
            return true;
    }
    *id = COLUMN_CPU;
    return false;
}

char *column_names(void)
{
    struct buffer names = {0};
    for (int id = 0; id < COLUMN_COUNT; id++) {
        if (!columns[id].name)
            continue;
        buffer_append(&names, span_of(id ? ", " : ""));
        buffer_append(&names, span_of(columns[id].name));
    }
    char *text = alloc_text(buffer_span(&names));
    buffer_free(&names);
    return text;
}

bool column_applies(enum column_id id, enum table_kind kind)
{
    return !columns[id].tables || columns[id].tables >> kind & 1;
}

bool column_measured(enum column_id id, const struct basis *basis)
{
    return (basis->measured & columns[id].needs) != 0;
}

bool column_is_foreign(enum column_id id, const struct basis *basis)
{
    return columns[id].needs & (MEASURED_GPU_IDLE | MEASURED_GPU_MEMORY | MEASURED_GPU_OOM) &&
           !column_measured(id, basis);
}

static void format_trend(struct cell *cell, enum column_id id, const struct row *row,
                         const struct basis *basis, bool ascii)
{
    if (!row->trend || row->trend->count > COLUMN_TREND_POINTS)
        return;
    const struct trend *trend = row->trend;
    if (id == COLUMN_CPU_TREND) {
        if (cpu_percent(row, basis) >= column_least(UNIT_CORE, COLUMN_CPU, basis))
            sparkline_from_zero(cell->text, trend->cpu, trend->count, ascii);
        return;
    }
    const float *bytes = id == COLUMN_MEMORY_TREND ? trend->memory : trend->gpu_memory;
    double low = 0, high = 0;
    for (size_t i = 0; i < trend->count; i++) {
        low = fmin(low, bytes[i]);
        high = fmax(high, bytes[i]);
    }
    if (high - low >= LEAST_MB * BYTES_PER_MB || row_leaks(row, id == COLUMN_GPU_MEMORY_TREND))
        sparkline_write(cell->text, bytes, trend->count, low, high, ascii);
}

/* What one of the unit is worth, in percent of a core. */
static double unit_size(enum time_unit unit, const struct column *column, const struct basis *basis)
{
    if (unit == UNIT_SHARE)
        return columns[column->share_of].value(&(struct row){.cost = basis->total}, basis) / 100;
    return unit == UNIT_SECONDS ? basis_percent(basis, NS_PER_S) : 1;
}

double column_least(enum time_unit unit, enum column_id id, const struct basis *basis)
{
    const struct column *column = &columns[id];
    if (!column->share_of)
        return id == COLUMN_COPY ? LEAST_MB_PER_S : 1;
    double brief = unit_size(UNIT_SECONDS, column, basis) * LEAST_SECONDS;
    if (unit != UNIT_CORE)
        return (unit == UNIT_SHARE ? unit_size(unit, column, basis) : brief) ?: INFINITY;
    if (column->share_of != COLUMN_CPU || !basis->top_cpu_ns)
        return LEAST_PERCENT;
    double quiet = QUIET_SHARE * basis_percent(basis, basis->top_cpu_ns);
    return fmin(LEAST_PERCENT, fmax(quiet, fmax(QUIET_PERCENT, brief)));
}

static void format_time(struct cell *cell, enum time_unit unit, enum column_id id, double percent,
                        const struct basis *basis)
{
    double least = column_least(unit, id, basis);
    if (percent < least)
        return;
    double value = percent / unit_size(unit, &columns[id], basis);
    int decimals = 0;
    if (unit == UNIT_SECONDS)
        decimals = (value < 9.995) + (value < 99.95);
    else if (unit == UNIT_CORE && least < LEAST_PERCENT)
        decimals = (value < 0.095) + (value < 9.95);
    write_fitted(cell, value, column_width_in(unit, id), decimals, false);
}

int column_width_in(enum time_unit unit, enum column_id id)
{
    return columns[id].width + (unit == UNIT_SECONDS && columns[id].share_of);
}

struct cell column_title_in(enum time_unit unit, enum column_id id)
{
    struct cell cell;
    const char *title = columns[id].title;
    if (unit == UNIT_SECONDS && columns[id].share_of)
        snprintf(cell.text, sizeof cell.text, "%.*s s", (int)strcspn(title, "%"), title);
    else
        snprintf(cell.text, sizeof cell.text, "%s", title);
    return cell;
}

struct cell column_cell(enum column_id id, const struct row *row, const struct basis *basis,
                        bool ascii)
{
    return column_cell_in(UNIT_CORE, id, row, basis, ascii);
}

struct cell column_cell_in(enum time_unit unit, enum column_id id, const struct row *row,
                           const struct basis *basis, bool ascii)
{
    struct cell cell = {""};
    const struct column *column = &columns[id];
    if (!column_measured(id, basis))
        cell.text[0] = '-';
    else if (column->share_of)
        format_time(&cell, unit, id, column->value(row, basis), basis);
    else if (column->format)
        column->format(&cell, column->value(row, basis), column->width);
    else
        format_trend(&cell, id, row, basis, ascii);
    return cell;
}

void column_sort(struct table *table, enum column_id id, bool inverted)
{
    tally_sort(table, columns[id].value, inverted);
}
