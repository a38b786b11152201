#include "profile/query/label_columns.h"

#include <math.h>
#include <stdio.h>

#define HOUR_NS (3600.0 * NS_PER_S)
/* A longer name is cut before a column of the first rank goes. */
#define LEAST_NAME_WIDTH 26
#define FIRST_MINOR_DROP_ORDER 7

#define AMOUNT_OF(name, amount)                                                                    \
    static double name(const struct cost *cost)                                                    \
    {                                                                                              \
        return (double)(amount);                                                                   \
    }

AMOUNT_OF(time_ns, label_time(cost))
AMOUNT_OF(cpu_ns, cost_cpu(cost))
AMOUNT_OF(wait_ns, cost_wait(cost))
AMOUNT_OF(await_ns, cost->values[METRIC_TASK_WAIT])
AMOUNT_OF(gpu_ns, cost->values[METRIC_GPU])
AMOUNT_OF(resident_bytes, cost->values[METRIC_RESIDENT])
AMOUNT_OF(net_bytes, cost->values[METRIC_LIVE])
AMOUNT_OF(alloc_bytes, cost->values[METRIC_ALLOC])

static struct cell format_time(double ns)
{
    struct cell cell = {""};
    if (ns >= HOUR_NS - NS_PER_S)
        snprintf(cell.text, sizeof cell.text, "%.*f h", ns < 99 * HOUR_NS, ns / HOUR_NS);
    else if (ns >= NS_PER_MS)
        cell = cell_duration(number_from_double(ns));
    return cell;
}

/* A mean over many calls can be finer than a sample. */
static struct cell format_call_time(double ns)
{
    struct cell cell = format_time(ns);
    if (ns >= 10 * NS_PER_US && ns < 9.95 * NS_PER_MS)
        snprintf(cell.text, sizeof cell.text, "%.*f ms", ns < NS_PER_MS ? 2 : 1, ns / NS_PER_MS);
    return cell;
}

static struct cell format_size(double bytes)
{
    return bytes >= BYTES_PER_MB ? cell_bytes(bytes, false) : (struct cell){""};
}

static struct cell format_change(double bytes)
{
    return fabs(bytes) >= BYTES_PER_MB ? cell_bytes(bytes, true) : (struct cell){""};
}

static struct cell format_count(double count)
{
    static const char *const suffixes[] = {"", "k", "M", "G", "T", "P", "E"};
    struct cell cell = {""};
    size_t step = 0;
    for (; count >= 9999.5 && step + 1 < COUNT_OF(suffixes); step++)
        count /= 1000;
    if (count >= 1)
        snprintf(cell.text, sizeof cell.text, "%.0f%s", count, suffixes[step]);
    return cell;
}

static const struct label_column columns[LABEL_COLUMN_COUNT] = {
    [LABEL_TIME] = {.title = "TIME",
                    .help = "CPU, WAIT and AWAIT together",
                    .width = 6,
                    .drop_order = 0,
                    .needs = MEASURED_TIME,
                    .expected = true,
                    .value = time_ns,
                    .format = format_time},
    [LABEL_CPU] = {.title = "CPU",
                   .help = "CPU time, with all that runs under the label",
                   .width = 6,
                   .drop_order = 1,
                   .needs = MEASURED_TIME,
                   .hue = HUE_PYTHON,
                   .expected = true,
                   .value = cpu_ns,
                   .format = format_time},
    [LABEL_WAIT] = {.title = "WAIT",
                    .help = "time for which its threads were off the CPU",
                    .width = 6,
                    .drop_order = 3,
                    .needs = MEASURED_TIME,
                    .hue = HUE_WAIT,
                    .expected = true,
                    .value = wait_ns,
                    .format = format_time},
    [LABEL_AWAIT] = {.title = "AWAIT",
                     .help = "time for which its tasks were suspended, summed",
                     .width = 6,
                     .drop_order = 4,
                     .needs = MEASURED_TASKS,
                     .hue = HUE_WAIT,
                     .value = await_ns,
                     .format = format_time},
    [LABEL_GPU] = {.title = "GPU",
                   .help = "device time of the work that it launched",
                   .width = 6,
                   .drop_order = 5,
                   .needs = MEASURED_GPU,
                   .hue = HUE_GPU,
                   .value = gpu_ns,
                   .format = format_time},
    [LABEL_RESIDENT] = {.title = "RES",
                        .help = "resident now, in pages that it touched",
                        .width = 6,
                        .drop_order = 8,
                        .needs = MEASURED_RESIDENT,
                        .hue = HUE_MEMORY,
                        .value = resident_bytes,
                        .format = format_size},
    [LABEL_NET] = {.title = "NET",
                   .help = "allocated and not yet freed; in a window, the change",
                   .width = 7,
                   .drop_order = 5,
                   .needs = MEASURED_MEMORY,
                   .hue = HUE_MEMORY,
                   .expected = true,
                   .value = net_bytes,
                   .format = format_change},
    [LABEL_ALLOC] = {.title = "ALLOC",
                     .help = "all that it allocated, freed or not",
                     .width = 6,
                     .drop_order = 7,
                     .needs = MEASURED_MEMORY,
                     .hue = HUE_MEMORY,
                     .value = alloc_bytes,
                     .format = format_size},
    [LABEL_CALLS] = {.title = "CALLS",
                     .help = "~ marks an estimate from samples; blank where they are not known",
                     .width = 6,
                     .drop_order = 6,
                     .needs = MEASURED_TIME,
                     .of_calls = true,
                     .value = label_calls,
                     .format = format_count},
    [LABEL_PER_CALL] = {.title = "PER CALL",
                        .help = "TIME divided by CALLS",
                        .width = 8,
                        .drop_order = 2,
                        .needs = MEASURED_TIME,
                        .of_calls = true,
                        .value = label_time_per_call,
                        .format = format_call_time},
};

const struct label_column *label_column_get(enum label_column_id id)
{
    return &columns[id];
}

struct cell label_column_cell(enum label_column_id id, const struct cost *cost, unsigned measured)
{
    const struct label_column *column = &columns[id];
    if (!(measured & column->needs))
        return (struct cell){"-"};
    struct cell figure = column->format(column->value(cost)), marked;
    if (!column->of_calls || !label_calls_are_estimated(cost) || !figure.text[0])
        return figure;
    snprintf(marked.text, sizeof marked.text, "~%.30s", figure.text);
    return marked;
}

unsigned label_columns_filled(const struct cost *cost, unsigned measured)
{
    unsigned filled = 0;
    for (int id = 0; id < LABEL_COLUMN_COUNT; id++)
        if (measured & columns[id].needs && label_column_cell(id, cost, measured).text[0])
            filled |= 1U << id;
    return filled;
}

unsigned label_columns_fit(unsigned filled, enum label_column_id order, int room, int name_width)
{
    unsigned shown = 1U << order;
    room -= columns[order].width + 1;
    for (int rank = 0; rank < LABEL_COLUMN_COUNT; rank++) {
        int64_t kept =
            rank < FIRST_MINOR_DROP_ORDER ? number_min(name_width, LEAST_NAME_WIDTH) : name_width;
        for (int id = 0; id < LABEL_COLUMN_COUNT; id++) {
            const struct label_column *column = &columns[id];
            if (column->drop_order != rank || shown >> id & 1 ||
                !(column->expected || filled >> id & 1) || room - column->width - 1 < kept)
                continue;
            shown |= 1U << id;
            room -= column->width + 1;
        }
    }
    return shown;
}
