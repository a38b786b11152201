#include "profile/query/change.h"

#include "base/map.h"
#include "profile/query/scan.h"

/* Borders of the history seldom fall where they are wanted. Resident bytes are no sum over time. */
static void scale(struct cost *cost, double factor)
{
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (!(METRIC_BIT(metric) & METRICS_LEVELS) && metric != METRIC_SAMPLES)
            cost->values[metric] = number_from_double((double)cost->values[metric] * factor);
}

static void compare_lines(struct change *change, struct table *before, const struct table *after,
                          double factor, unsigned measured)
{
    struct map earlier = {0};
    for (size_t i = 0; i < before->count; i++) {
        scale(&before->rows[i]->cost, factor);
        map_set(&earlier, before->rows[i]->id, (intptr_t)before->rows[i]);
    }
    for (size_t i = 0; i < after->count; i++) {
        const struct row *row = after->rows[i];
        ARRAY_PUSH(change->lines,
                   diff_of_sums((const struct row *)map_get(&earlier, row->id), row, measured));
        map_set(&earlier, row->id, 0);
    }
    for (size_t i = 0; i < before->count; i++)
        if (map_get(&earlier, before->rows[i]->id))
            ARRAY_PUSH(change->lines, diff_of_sums(before->rows[i], NULL, measured));
    for (size_t i = 0; i < change->lines.count; i++)
        if (!change->lines.items[i].after.file)
            change->lines.items[i].after = change->lines.items[i].before;
    map_free(&earlier);
}

void change_query(struct change *change, struct profile *profile, const struct query *query)
{
    struct table before = {0}, after = {0};
    struct query later = *query;
    later.awaiting = true;
    table_query_unsorted(&after, profile, &later, TABLE_LINES);
    *change = (struct change){.after = after.basis, .lines = change->lines};
    change->lines.count = 0;
    int64_t first_ns = profile->baseline_ns ?: profile->start_ns;
    struct query earlier = later;
    earlier.window = WINDOW_RANGE;
    earlier.to_ns = after.basis.from_ns;
    earlier.from_ns = number_max(2 * after.basis.from_ns - after.basis.to_ns, first_ns);
    if (earlier.to_ns > first_ns) {
        table_query_unsorted(&before, profile, &earlier, TABLE_LINES);
        change->before = before.basis;
    }
    if (basis_seconds(&change->before) > 0) {
        double factor = basis_seconds(&after.basis) / basis_seconds(&before.basis);
        unsigned measured = after.basis.measured;
        if (!before.basis.total.values[METRIC_TASK_WAIT] &&
            !after.basis.total.values[METRIC_TASK_WAIT])
            measured &= ~(unsigned)MEASURED_TASKS;
        struct row totals[] = {{.cost = before.basis.total}, {.cost = after.basis.total}};
        scale(&totals[0].cost, factor);
        memcpy(change->totals, diff_of_sums(totals, totals + 1, measured).changes,
               sizeof change->totals);
        compare_lines(change, &before, &after, factor, measured);
    }
    table_free(&before);
    table_free(&after);
}
