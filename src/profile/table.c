#include "profile/table.h"

#include <stdlib.h>

#include "profile/tally.h"

#define BATCH_SIZE 256
#define LOOK_AHEAD 32

/* Metrics that give a line no cost of its own. */
#define METRICS_ASIDE METRIC_BIT(METRIC_TASK_WAIT)

static uint32_t charged_frame(const struct scan *scan)
{
    return model_stack(scan->profile, scan->entry.stack)->charged[scan->query.scope];
}

static uint32_t id_of(const struct profile *profile, uint32_t frame_id, enum table_kind kind)
{
    const struct frame *frame = &profile->code.frames.items[frame_id];
    return kind == TABLE_LINES ? frame->line : kind == TABLE_FILES ? frame->file : frame->function;
}

static size_t id_count(const struct profile *profile, enum table_kind kind)
{
    const struct code *code = &profile->code;
    return kind == TABLE_LINES   ? code->lines.count
           : kind == TABLE_FILES ? code->files.count
                                 : code->functions.count;
}

/* In a large profile each entry's stack misses the cache, so a second scan fetches it early. */
static struct scan look_ahead(struct scan scan)
{
    for (int i = 0; i < LOOK_AHEAD; i++)
        scan_next(&scan);
    return scan;
}

/* Costs by charged frame. Each metric has an array of its own, so that only those in use take
 * room in the cache. Additions wait in a batch while their sums are fetched. */
struct frame_sums {
    int64_t *of_metric[METRIC_COUNT];
    struct {
        int64_t *sum, amount;
    } batch[BATCH_SIZE + METRIC_COUNT];
};

static void add_batch(struct frame_sums *sums, size_t count)
{
    for (size_t i = 0; i < count; i++)
        number_grow(sums->batch[i].sum, sums->batch[i].amount);
}

/* Returns the set of metrics that it met. */
static uint64_t sum_by_frame(struct frame_sums *sums, struct scan scan)
{
    uint64_t met = 0;
    size_t waiting = 0;
    struct scan ahead = look_ahead(scan);
    while (scan_next(&scan)) {
        if (scan_next(&ahead))
            __builtin_prefetch(model_stack(scan.profile, ahead.entry.stack));
        const uint8_t *at = scan.entry.metrics;
        uint64_t present = slice_varint(&at);
        if (!scan.entry.stack || !(present & ~METRICS_ASIDE))
            continue;
        uint32_t frame = charged_frame(&scan);
        for (met |= present; present; present &= present - 1) {
            int64_t **values = &sums->of_metric[__builtin_ctzll(present)];
            if (!*values)
                *values = alloc_zeroed(scan.profile->code.frames.count, sizeof **values);
            __builtin_prefetch(*values + frame, 1);
            sums->batch[waiting].sum = *values + frame;
            sums->batch[waiting++].amount = delta_unzigzag(slice_varint(&at));
        }
        if (waiting >= BATCH_SIZE) {
            add_batch(sums, waiting);
            waiting = 0;
        }
    }
    add_batch(sums, waiting);
    return met;
}

static void add_own_costs(struct tally *tally, struct scan scan)
{
    struct frame_sums sums = {0};
    uint64_t met = sum_by_frame(&sums, scan);
    for (uint32_t frame = 0; frame < scan.profile->code.frames.count; frame++) {
        struct row *row = NULL;
        for (uint64_t left = met; left; left &= left - 1) {
            int metric = __builtin_ctzll(left);
            if (!sums.of_metric[metric][frame])
                continue;
            if (!row)
                row = tally_get(tally, id_of(scan.profile, frame, tally->table->kind));
            number_grow(&row->cost.values[metric], sums.of_metric[metric][frame]);
        }
    }
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        free(sums.of_metric[metric]);
}

struct times {
    int64_t cpu_ns, wait_ns;
};

static void add_total_costs(struct tally *tally, struct scan scan)
{
    const struct profile *profile = scan.profile;
    struct times *below = alloc_zeroed(profile->stacks.all.count, sizeof *below);
    struct times *totals = alloc_zeroed(profile->code.functions.count, sizeof *totals);
    for (struct scan ahead = look_ahead(scan); scan_next(&scan);) {
        if (scan_next(&ahead))
            __builtin_prefetch(&below[ahead.entry.stack], 1);
        number_grow(&below[scan.entry.stack].cpu_ns, slice_sum(&scan.entry, METRICS_CPU));
        number_grow(&below[scan.entry.stack].wait_ns, slice_sum(&scan.entry, METRICS_WAIT));
    }
    for (uint32_t id = (uint32_t)profile->stacks.all.count - 1; id; id--) {
        struct times times = below[id];
        if (id > LOOK_AHEAD)
            __builtin_prefetch(model_frame(profile, id - LOOK_AHEAD));
        if (!times.cpu_ns && !times.wait_ns)
            continue;
        const struct stack *stack = model_stack(profile, id);
        number_grow(&below[stack->parent].cpu_ns, times.cpu_ns);
        number_grow(&below[stack->parent].wait_ns, times.wait_ns);
        if (!stack->recursive) {
            struct times *total = &totals[model_frame(profile, id)->function];
            number_grow(&total->cpu_ns, times.cpu_ns);
            number_grow(&total->wait_ns, times.wait_ns);
        }
    }
    for (uint32_t id = 1; id < profile->code.functions.count; id++) {
        struct place place = profile_function(profile, id);
        bool in_scope = scan.query.scope == SCOPE_ALL ? place.kind == FRAME_PYTHON : place.yours;
        if (tally->places[id] || (in_scope && (totals[id].cpu_ns || totals[id].wait_ns))) {
            struct row *row = tally_get(tally, id);
            row->total_cpu_ns = totals[id].cpu_ns;
            row->total_wall_ns = number_add(totals[id].cpu_ns, totals[id].wait_ns);
        }
    }
    free(below);
    free(totals);
}

/* A leak matters even in a window where it stood still, and a peak even when the history has
 * merged its rise and fall into nothing. */
static void add_memory_lines(struct tally *tally, struct profile *profile, const struct scan *scan)
{
    if (scan_is_narrowed(scan))
        return;
    size_t count;
    const struct leak *leaks = leaks_query(profile, scan->query.scope, &count);
    for (size_t i = 0; i < count; i++)
        tally_get(tally, leaks[i].line_id);
    for (size_t i = 0; scan->query.window == WINDOW_WHOLE_RUN && i < profile->peaked_lines.count;
         i++)
        if (model_peak(profile, profile->peaked_lines.items[i], scan->query.scope))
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

void table_query(struct table *table, struct profile *profile, const struct query *query,
                 enum table_kind kind)
{
    struct query own = *query;
    if (kind == TABLE_PROCESSES)
        own.process = own.thread = 0;
    struct scan scan = scan_start(profile, &own);
    struct tally tally = tally_begin(table, kind, &own, id_count(profile, kind));
    if (kind == TABLE_PROCESSES)
        add_processes(&tally, scan);
    else
        add_own_costs(&tally, scan);
    if (kind == TABLE_FUNCTIONS)
        add_total_costs(&tally, scan);
    else if (kind == TABLE_LINES)
        add_memory_lines(&tally, profile, &scan);
    struct basis basis = scan_basis(profile, &own);
    tally_finish(&tally, profile, &basis);
}

void table_free(struct table *table)
{
    free((void *)table->rows);
    free(table->storage.items);
    free(table->trends);
    *table = (struct table){0};
}

static void add_to_trend(struct table *table, const struct scan *scan, int64_t place)
{
    if (place)
        scan_add_entry_to_trend(scan, &table->trends[place - 1]);
}

static void gather_trends(struct table *table, struct scan scan, const struct map *wanted)
{
    if (table->kind == TABLE_PROCESSES) {
        while (scan_next(&scan)) {
            uint64_t process = (uint64_t)scan.entry.process << 32;
            add_to_trend(table, &scan, map_get(wanted, process));
            if (scan.entry.thread)
                add_to_trend(table, &scan, map_get(wanted, process | scan_thread(&scan)));
        }
        return;
    }
    size_t frames = scan.profile->code.frames.count;
    uint32_t *places = alloc_zeroed(frames, sizeof *places);
    for (uint32_t frame = 0; frame < frames; frame++)
        places[frame] =
            (uint32_t)map_get(wanted, (uint64_t)id_of(scan.profile, frame, table->kind) << 32);
    for (struct scan ahead = look_ahead(scan); scan_next(&scan);) {
        if (scan_next(&ahead))
            __builtin_prefetch(model_stack(scan.profile, ahead.entry.stack));
        add_to_trend(table, &scan, places[charged_frame(&scan)]);
    }
    free(places);
}

void table_fill_trends(struct table *table, const struct profile *profile, struct row *const *rows,
                       size_t count, size_t points)
{
    if (profile->totals_only)
        points = 0;
    for (size_t i = 0; table->trends && i < table->storage.count; i++)
        table->storage.items[i].trend = NULL;
    size_t filled = 0;
    for (size_t i = 0; i < count; i++)
        filled += rows[i] != NULL;
    table->trends = alloc_resize(table->trends, filled, sizeof *table->trends);
    struct map wanted = {0};
    for (size_t i = 0; i < count; i++) {
        if (!rows[i] || rows[i]->trend)
            continue;
        rows[i]->trend = &table->trends[wanted.count];
        scan_begin_trend(rows[i]->trend, points);
        map_set(&wanted, (uint64_t)rows[i]->id << 32 | rows[i]->thread, (int64_t)wanted.count + 1);
    }
    /* The profile may have moved on since the table was made. */
    struct query query = table->query;
    query.window = WINDOW_RANGE;
    query.from_ns = table->basis.from_ns;
    query.to_ns = table->basis.to_ns;
    struct scan scan = scan_start(profile, &query);
    if (wanted.count && table->kind <= TABLE_PROCESSES)
        gather_trends(table, scan, &wanted);
    for (size_t i = 0; i < wanted.count; i++)
        scan_finish_trend(&scan, &table->trends[i], 0);
    map_free(&wanted);
}
