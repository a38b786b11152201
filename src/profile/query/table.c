#include "profile/query/table.h"

#include <stdlib.h>

#include "profile/query/leaks.h"
#include "profile/query/sums.h"
#include "profile/query/tally.h"

#define METRICS_SHOWN_HELD (METRIC_BIT(METRIC_RESIDENT) | METRIC_BIT(METRIC_GPU_LIVE))

/* Unless `opening`, it only adds to rows that are there. */
static void add_metrics(struct tally *tally, const struct profile *profile,
                        const struct frame_sums *sums, uint64_t metrics, bool opening)
{
    for (uint32_t frame = 0; metrics && frame < profile->code.frames.count; frame++) {
        struct row *row = NULL;
        for (uint64_t left = metrics; left; left &= left - 1) {
            int metric = __builtin_ctzll(left);
            if (!sums->of_metric[metric][frame])
                continue;
            uint32_t id = row ? row->id : tally_id_of(profile, frame, tally->table->kind);
            if (!row && !opening && !tally->places[id])
                break;
            row = row ? row : tally_get(tally, id);
            number_grow(&row->cost.values[metric], sums->of_metric[metric][frame]);
        }
    }
}

/* In a part of the run, a line that did nothing is listed only if it holds enough to show. */
static void add_own_costs(struct tally *tally, const struct scan *scan)
{
    const struct profile *profile = scan->profile;
    struct frame_sums sums = sums_by_frame(scan);
    uint64_t met = 0, standing = scan_is_whole_run(scan) ? 0 : scan_standing(&scan->query);
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        met |= sums.of_metric[metric] ? METRIC_BIT(metric) : 0;
    uint64_t aside = standing | (scan->query.awaiting ? 0 : METRIC_BIT(METRIC_TASK_WAIT));
    add_metrics(tally, profile, &sums, met & ~aside, true);
    for (uint64_t left = met & standing & METRICS_SHOWN_HELD; left; left &= left - 1) {
        const int64_t *held = sums.of_metric[__builtin_ctzll(left)];
        for (uint32_t frame = 0; frame < profile->code.frames.count; frame++)
            if ((double)held[frame] >= BYTES_PER_MB)
                tally_get(tally, tally_id_of(profile, frame, tally->table->kind));
    }
    add_metrics(tally, profile, &sums, met & aside, false);
    sums_free_frames(&sums);
}

static void add_total_costs(struct tally *tally, const struct scan *scan)
{
    const struct profile *profile = scan->profile;
    struct times *totals = sums_by_function(scan).times.items;
    for (uint32_t id = 1; id < profile->code.functions.count; id++) {
        struct place place = profile_function(profile, id);
        bool in_scope = scan->query.scope == SCOPE_ALL ? place.kind == FRAME_PYTHON : place.yours;
        if (tally->places[id] || (in_scope && (totals[id].cpu_ns || totals[id].wait_ns))) {
            struct row *row = tally_get(tally, id);
            row->total_cpu_ns = totals[id].cpu_ns;
            row->total_wall_ns = number_add(totals[id].cpu_ns, totals[id].wait_ns);
        }
    }
    free(totals);
}

/* A leak matters even in a window where it stood still, and a peak even when the history has
 * merged its rise and fall into nothing. */
static void add_memory_lines(struct tally *tally, struct profile *profile, const struct scan *scan)
{
    size_t count;
    const struct leak *leaks = leaks_query(profile, &scan->query, &count);
    for (size_t i = 0; i < count && !scan->query.thread && !scan->query.label; i++)
        tally_get(tally, leaks[i].line_id);
    if (scan_is_narrowed(scan))
        return;
    for (size_t i = 0; scan->query.window == WINDOW_WHOLE_RUN && i < profile->peaked_lines.count;
         i++)
        for (int kind = 0; kind < LEDGER_KIND_COUNT; kind++)
            if (model_peak(profile, kind, profile->peaked_lines.items[i], scan->query.scope))
                tally_get(tally, profile->peaked_lines.items[i]);
}

static void add_process(struct tally *tally, const struct process *process, uint16_t depth,
                        const struct map *has_others)
{
    tally_of_thread(tally, process->id, 0)->depth = depth;
    for (size_t i = 0; i < process->threads.count; i++)
        tally_of_thread(tally, process->id, process->threads.items[i].id)->depth = depth + 1;
    if (map_get(has_others, process->id))
        tally_of_thread(tally, process->id, THREAD_SHORT_LIVED)->depth = depth + 1;
}

struct family {
    /* Places in the profile's list, plus one. */
    size_t parent, first_child, next_sibling;
};

static void add_tree(struct tally *tally, const struct profile *profile,
                     const struct map *has_others)
{
    size_t count = profile_process_count(profile);
    struct family *family = alloc_zeroed(count + 1, sizeof *family);
    struct map places = {0};
    for (size_t at = 1; at <= count; at++)
        map_set(&places, profile_process_at(profile, at - 1)->id, (int64_t)at);
    for (size_t at = count; at; at--) {
        size_t parent = (size_t)map_get(&places, profile_process_at(profile, at - 1)->parent);
        family[at].parent = parent;
        family[at].next_sibling = family[parent].first_child;
        family[parent].first_child = at;
    }
    uint16_t depth = 0;
    for (size_t at = family[0].first_child; at;) {
        add_process(tally, profile_process_at(profile, at - 1), depth, has_others);
        if (family[at].first_child) {
            at = family[at].first_child;
            depth++;
            continue;
        }
        for (; at && !family[at].next_sibling; depth--)
            at = family[at].parent;
        at = family[at].next_sibling;
    }
    map_free(&places);
    free(family);
}

static void add_processes(struct tally *tally, struct scan scan)
{
    struct table unordered = {0};
    struct tally costs = tally_begin(&unordered, TABLE_THREADS, &scan.query, 0);
    struct map has_others = {0};
    scan.by_owner = true;
    while (scan_next(&scan)) {
        struct row *row = tally_of_thread(&costs, scan.entry.process, scan.entry.thread);
        slice_add_entry(&scan.entry, row->cost.values);
    }
    for (size_t i = 0; i < unordered.storage.count; i++) {
        struct row *row = &unordered.storage.items[i];
        if (row->thread && !profile_thread(profile_process(scan.profile, row->id), row->thread))
            row->thread = THREAD_SHORT_LIVED;
        if (row->thread == THREAD_SHORT_LIVED)
            map_set(&has_others, row->id, 1);
    }
    add_tree(tally, scan.profile, &has_others);
    for (size_t i = 0; i < unordered.storage.count; i++) {
        const struct row *row = &unordered.storage.items[i];
        if (!profile_process(scan.profile, row->id))
            continue;
        cost_add(&tally_of_thread(tally, row->id, 0)->cost, &row->cost);
        if (row->thread)
            cost_add(&tally_of_thread(tally, row->id, row->thread)->cost, &row->cost);
    }
    map_free(&has_others);
    tally_abandon(&costs);
    table_free(&unordered);
}

void table_query_unsorted(struct table *table, struct profile *profile, const struct query *query,
                          enum table_kind kind)
{
    struct query own = *query;
    if (kind == TABLE_PROCESSES)
        own.process = own.thread = 0;
    struct scan scan = scan_start(profile, &own);
    struct tally tally = tally_begin(table, kind, &own, tally_id_count(profile, kind));
    if (kind == TABLE_PROCESSES)
        add_processes(&tally, scan);
    else
        add_own_costs(&tally, &scan);
    if (kind == TABLE_FUNCTIONS)
        add_total_costs(&tally, &scan);
    else if (kind == TABLE_LINES)
        add_memory_lines(&tally, profile, &scan);
    struct basis basis = scan_basis(profile, &own);
    tally_finish(&tally, profile, &basis);
}

void table_query(struct table *table, struct profile *profile, const struct query *query,
                 enum table_kind kind)
{
    table_query_unsorted(table, profile, query, kind);
    if (kind != TABLE_PROCESSES)
        tally_sort_by_cpu(table);
}

void table_free(struct table *table)
{
    free((void *)table->rows);
    free(table->storage.items);
    free(table->trends);
    *table = (struct table){0};
}
