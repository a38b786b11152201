#include "profile/query/callees.h"

#include <stdlib.h>

#include "profile/query/tally.h"

/* Times by stack: a row of `width` for each, with only the metrics that the window has. */
struct stack_times {
    int metrics[METRIC_COUNT];
    size_t width;
    int64_t *all;
};

static struct stack_times sum_by_stack(const struct profile *profile, const struct table *table)
{
    struct stack_times times = {0};
    size_t count = profile->stacks.all.count;
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if ((METRICS_CPU | METRICS_WAIT | METRIC_BIT(METRIC_GPU) | METRIC_BIT(METRIC_GPU_IDLE)) &
                METRIC_BIT(metric) &&
            table->basis.total.values[metric])
            times.metrics[times.width++] = metric;
    times.all = alloc_zeroed(count * times.width + 1, sizeof *times.all);
    for (struct scan scan = scan_start(profile, &table->query); scan_next(&scan);)
        for (size_t i = 0; i < times.width; i++)
            number_grow(&times.all[scan.entry.stack * times.width + i],
                        slice_sum(&scan.entry, METRIC_BIT(times.metrics[i])));
    return times;
}

static bool is_also_further_out(const struct profile *profile, uint32_t stack)
{
    uint32_t line = model_frame(profile, stack)->line;
    while ((stack = model_stack(profile, stack)->parent))
        if (model_frame(profile, stack)->line == line)
            return true;
    return false;
}

static bool can_pay(const struct profile *profile, uint32_t stack, enum scope scope)
{
    const struct frame *frame = model_frame(profile, stack);
    return scope == SCOPE_ALL ? frame->key.kind == FRAME_PYTHON : frame->yours;
}

/* By line id, in rows like those of `times`. Release with free(). */
static int64_t *sum_by_line(const struct profile *profile, const struct stack_times *times,
                            enum scope scope)
{
    size_t width = times->width;
    int64_t *lines = alloc_zeroed(profile->code.lines.count * width + 1, sizeof *lines);
    for (uint32_t id = (uint32_t)profile->stacks.all.count - 1; id; id--) {
        const int64_t *own = &times->all[id * width];
        bool any = false;
        for (size_t i = 0; i < width; i++) {
            number_grow(&times->all[model_stack(profile, id)->parent * width + i], own[i]);
            any |= own[i] != 0;
        }
        if (!any || !can_pay(profile, id, scope) || is_also_further_out(profile, id))
            continue;
        for (size_t i = 0; i < width; i++)
            number_grow(&lines[model_frame(profile, id)->line * width + i], own[i]);
    }
    return lines;
}

static bool has_time(const int64_t *row, size_t width)
{
    while (width && !row[width - 1])
        width--;
    return width;
}

void callees_query(struct table *table, struct profile *profile, const struct query *query)
{
    table_query_unsorted(table, profile, query, TABLE_LINES);
    struct stack_times times = sum_by_stack(profile, table);
    int64_t *lines = sum_by_line(profile, &times, query->scope);
    struct tally tally = tally_reopen(table, profile->code.lines.count);
    for (uint32_t line = 1; line < profile->code.lines.count; line++)
        if (has_time(&lines[line * times.width], times.width))
            tally_get(&tally, line);
    struct basis basis = table->basis;
    tally_finish(&tally, profile, &basis);
    for (struct row *row = table->storage.items; row < table->storage.items + table->count; row++) {
        const int64_t *total = &lines[row->id * times.width];
        /* A library's line that pays only for want of one of yours keeps its own time. */
        for (size_t i = 0; has_time(total, times.width) && i < times.width; i++)
            row->cost.values[times.metrics[i]] = total[i];
        row->active |= tally_is_active(row, query, &basis);
    }
    table->has_callees = true;
    free(lines);
    free(times.all);
}
