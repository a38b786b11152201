#include "profile/table.h"

#include <stdlib.h>

#include "profile/tally.h"

#define BATCH_SIZE 64

/* Metrics that give a line no cost of its own. */
#define METRICS_ASIDE METRIC_BIT(METRIC_TASK_WAIT)

static uint32_t id_of(const struct scan *scan, uint32_t stack, enum table_kind kind)
{
    const struct frame *frame = model_charged_frame(scan->profile, stack, scan->query.scope);
    return kind == TABLE_LINES ? frame->line : kind == TABLE_FILES ? frame->file : frame->function;
}

static size_t id_count(const struct profile *profile, enum table_kind kind)
{
    const struct code *code = &profile->code;
    return kind == TABLE_LINES   ? code->lines.count
           : kind == TABLE_FILES ? code->files.count
                                 : code->functions.count;
}

/* In a large table every step of an entry's way to its row misses the cache, so entries take each
 * step together and wait for memory only once. */
static void add_batch(struct tally *tally, const struct scan *scan,
                      const struct slice_entry *entries, size_t count)
{
    uint32_t ids[BATCH_SIZE];
    for (size_t i = 0; i < count; i++)
        ids[i] = id_of(scan, entries[i].stack, tally->table->kind);
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(&tally_get(tally, ids[i])->cost, 1);
    for (size_t i = 0; i < count; i++)
        slice_add_entry(&entries[i], tally_get(tally, ids[i])->cost.values);
}

static void add_own_costs(struct tally *tally, struct scan scan)
{
    struct slice_entry batch[BATCH_SIZE];
    size_t count = 0;
    while (scan_next(&scan)) {
        const uint8_t *metrics = scan.entry.metrics;
        if (!scan.entry.stack || !(slice_varint(&metrics) & ~METRICS_ASIDE))
            continue;
        __builtin_prefetch(model_stack(scan.profile, scan.entry.stack));
        batch[count++] = scan.entry;
        if (count == BATCH_SIZE) {
            add_batch(tally, &scan, batch, count);
            count = 0;
        }
    }
    add_batch(tally, &scan, batch, count);
}

struct times {
    int64_t cpu_ns, wait_ns;
};

static void add_total_costs(struct tally *tally, struct scan scan)
{
    const struct profile *profile = scan.profile;
    struct times *below = alloc_zeroed(profile->stacks.all.count, sizeof *below);
    struct times *totals = alloc_zeroed(profile->code.functions.count, sizeof *totals);
    while (scan_next(&scan)) {
        number_grow(&below[scan.entry.stack].cpu_ns, slice_sum(&scan.entry, METRICS_CPU));
        number_grow(&below[scan.entry.stack].wait_ns, slice_sum(&scan.entry, METRICS_WAIT));
    }
    for (uint32_t id = (uint32_t)profile->stacks.all.count - 1; id; id--) {
        struct times times = below[id];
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
    uint32_t *places = alloc_zeroed(id_count(scan.profile, table->kind), sizeof *places);
    for (size_t i = 0; i < wanted->capacity; i++)
        if (wanted->slots[i].value)
            places[wanted->slots[i].key >> 32] = (uint32_t)wanted->slots[i].value;
    while (scan_next(&scan))
        add_to_trend(table, &scan, places[id_of(&scan, scan.entry.stack, table->kind)]);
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
