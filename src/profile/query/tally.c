#include "profile/query/tally.h"

#include <math.h>
#include <stdlib.h>

#include "profile/query/leaks.h"
#include "profile/query/radix.h"

#define MANY_TIES 256

#define HOT_SHARE 0.33
/* Below these the program is all but idle, and nothing is hot. */
#define BUSY_PERCENT 2.0
#define BUSY_ALLOC_MB_PER_S 1.0
#define ACTIVE_COPY_MB_PER_S 0.5
/* Less than this is a sample or two, whatever its share. */
#define ACTIVE_ALLOC_MB 1.0

struct tally tally_begin(struct table *table, enum table_kind kind, const struct query *query,
                         size_t id_count)
{
    free(table->trends);
    table->trends = NULL;
    table->kind = kind;
    table->query = *query;
    table->count = table->storage.count = 0;
    table->has_callees = false;
    return tally_reopen(table, id_count);
}

struct tally tally_reopen(struct table *table, size_t id_count)
{
    struct tally tally = {.table = table, .places = alloc_zeroed(id_count, sizeof(uint32_t))};
    for (uint32_t i = 0; i < table->storage.count; i++)
        tally.places[table->storage.items[i].id] = i + 1;
    return tally;
}

struct row *tally_add(struct tally *tally, uint32_t id, uint32_t thread)
{
    struct table *table = tally->table;
    /* Not ARRAY_PUSH, which would touch all the spare room of a large table. */
    if (table->storage.count == table->storage.capacity) {
        table->storage.capacity = 4 * table->storage.capacity + 16;
        table->storage.items =
            alloc_resize(table->storage.items, table->storage.capacity, sizeof(struct row));
        alloc_prefer_huge_pages(table->storage.items, table->storage.capacity * sizeof(struct row));
    }
    struct row *row = &table->storage.items[table->storage.count++];
    *row = (struct row){.id = id, .thread = thread, .place = {.file = "", .function = ""}};
    return row;
}

struct row *tally_of_thread(struct tally *tally, uint32_t process, uint32_t thread)
{
    uint64_t key = (uint64_t)process << 32 | thread;
    int64_t place = map_get(&tally->by_thread, key);
    if (place)
        return &tally->table->storage.items[place - 1];
    map_set(&tally->by_thread, key, (int64_t)tally->table->storage.count + 1);
    return tally_add(tally, process, thread);
}

static int64_t busy_time(const struct cost *cost)
{
    return number_add(cost_cpu(cost), cost->values[METRIC_GPU]);
}

static double share_of(int64_t part, int64_t whole)
{
    return whole > 0 ? (double)part / (double)whole : 0;
}

double table_time_share(const struct table *table, const struct row *row)
{
    return share_of(busy_time(&row->cost), busy_time(&table->basis.total));
}

/* The driver spins while it waits for a device, which is no work. */
static int64_t working_time(const struct cost *cost)
{
    return number_add(busy_time(cost), -number_min(cost->values[METRIC_GPU_WAIT], cost_cpu(cost)));
}

static bool is_hot(const struct cost *cost, const struct basis *basis)
{
    int64_t time = working_time(&basis->total), bytes = basis->total.values[METRIC_ALLOC];
    return (share_of(working_time(cost), time) >= HOT_SHARE &&
            basis_percent(basis, time) >= BUSY_PERCENT) ||
           (share_of(cost->values[METRIC_ALLOC], bytes) >= HOT_SHARE &&
            basis_rate(basis, bytes) >= BUSY_ALLOC_MB_PER_S * BYTES_PER_MB);
}

bool tally_is_active(const struct row *row, const struct query *query, const struct basis *basis)
{
    bool whole_run = query->window == WINDOW_WHOLE_RUN;
    const int64_t *values = row->cost.values;
    int64_t time =
        number_max(number_add(cost_wall(&row->cost), values[METRIC_GPU]), row->total_wall_ns);
    time = number_max(time, values[METRIC_GPU_IDLE]);
    int64_t held = number_max(values[METRIC_RESIDENT], values[METRIC_GPU_LIVE]);
    if (whole_run)
        held = number_max(held, number_max(values[METRIC_AT_PEAK], values[METRIC_GPU_AT_PEAK]));
    return row->hot || row_leaks(row, false) || row_leaks(row, true) ||
           (time && basis_percent(basis, time) >= query->threshold_percent) ||
           fabs((double)values[METRIC_LIVE]) >= BYTES_PER_MB || (double)held >= BYTES_PER_MB ||
           ((double)values[METRIC_ALLOC] >= ACTIVE_ALLOC_MB * BYTES_PER_MB &&
            share_of(values[METRIC_ALLOC], basis->total.values[METRIC_ALLOC]) >= 0.01) ||
           basis_rate(basis, values[METRIC_COPY]) >= ACTIVE_COPY_MB_PER_S * BYTES_PER_MB;
}

static void mark(struct row *row, const struct query *query, const struct basis *basis)
{
    row->hot = is_hot(&row->cost, basis);
    row->active = tally_is_active(row, query, basis);
}

void tally_describe_line(struct row *row, struct profile *profile, const struct query *query,
                         const struct basis *basis)
{
    row->place = profile_line(profile, row->id);
    row->held_bytes = profile->code.lines.items[row->id].held[LEDGER_LIVE][query->scope];
    row->peak_bytes = model_peak(profile, LEDGER_LIVE, row->id, query->scope);
    row->resident_peak_bytes = model_peak(profile, LEDGER_RESIDENT, row->id, query->scope);
    row->gpu_peak_bytes = model_peak(profile, LEDGER_GPU, row->id, query->scope);
    struct leak leak = leaks_of_line(profile, query, row->id, false);
    row->leak_likelihood = (float)leak.likelihood;
    row->leak_bytes_per_s = (float)leak.bytes_per_s;
    if (basis->measured & MEASURED_GPU_MEMORY) {
        leak = leaks_of_line(profile, query, row->id, true);
        row->gpu_leak_likelihood = (float)leak.likelihood;
        row->gpu_leak_bytes_per_s = (float)leak.bytes_per_s;
    }
    mark(row, query, basis);
}

static void describe(struct row *row, struct profile *profile, const struct table *table)
{
    if (table->kind == TABLE_LINES) {
        tally_describe_line(row, profile, &table->query, &table->basis);
        return;
    }
    if (table->kind == TABLE_FILES)
        row->place = profile_file(profile, row->id);
    else if (table->kind == TABLE_FUNCTIONS)
        row->place = profile_function(profile, row->id);
    else if (table->kind == TABLE_RELATED)
        row->place = profile_line(profile, row->id);
    mark(row, &table->query, &table->basis);
}

static double cpu_key(const struct row *row, const struct basis *basis)
{
    (void)basis;
    return (double)cost_cpu(&row->cost);
}

void tally_finish(struct tally *tally, struct profile *profile, const struct basis *basis)
{
    struct table *table = tally->table;
    table->basis = *basis;
    table->count = table->storage.count;
    table->rows = (struct row **)alloc_resize((void *)table->rows, table->count, sizeof(void *));
    for (size_t i = 0; i < table->count; i++) {
        table->rows[i] = &table->storage.items[i];
        describe(table->rows[i], profile, table);
        table->basis.top_cpu_ns =
            number_max(table->basis.top_cpu_ns, cost_cpu(&table->rows[i]->cost));
    }
    tally_abandon(tally);
}

void tally_sort_by_cpu(struct table *table)
{
    tally_sort(table, cpu_key, false);
}

void tally_abandon(struct tally *tally)
{
    free(tally->places);
    map_free(&tally->by_thread);
}

/* Keys are copied out, so that sorting does not wander over the rows. */
struct ranked {
    double key;
    int64_t wall_ns;
    uint64_t id;
    struct row *row;
};

static int compare_ranked(const void *left, const void *right, void *all)
{
    const struct ranked *a = (struct ranked *)all + ((const struct radix_item *)left)->index;
    const struct ranked *b = (struct ranked *)all + ((const struct radix_item *)right)->index;
    if (a->key != b->key)
        return NUMBER_ORDER(b->key, a->key);
    return a->wall_ns != b->wall_ns ? NUMBER_ORDER(b->wall_ns, a->wall_ns)
                                    : NUMBER_ORDER(a->id, b->id);
}

/* Keys are rounded for the radix sort, so what it leaves tied is sorted exactly. Where a column is
 * blank that is nearly all rows, which then get a second radix sort, by wall time. */
static void sort_ranked(struct radix_item *order, size_t count, struct ranked *ranks, bool by_wall)
{
    radix_sort(order, count);
    for (size_t first = 0, next = 1; first < count; first = next++) {
        bool same = !by_wall;
        for (; next < count && order[next].key == order[first].key; next++)
            same = same && ranks[order[next].index].key == ranks[order[first].index].key;
        if (same && next - first > MANY_TIES) {
            for (size_t i = first; i < next; i++)
                order[i].key = (float)ranks[order[i].index].wall_ns;
            sort_ranked(order + first, next - first, ranks, true);
        } else if (next - first > 1) {
            qsort_r(order + first, next - first, sizeof *order, compare_ranked, ranks);
        }
    }
}

void tally_sort(struct table *table, tally_key *key, bool inverted)
{
    size_t count = table->count;
    struct ranked *ranks = alloc_resize(NULL, count, sizeof *ranks);
    struct radix_item *order = alloc_resize(NULL, count, sizeof *order);
    for (size_t i = 0; i < count; i++) {
        struct row *row = table_row_in_any_order(table, i);
        ranks[i] = (struct ranked){
            .key = key(row, &table->basis),
            .wall_ns = number_max(cost_wall(&row->cost), row->total_wall_ns),
            .id = (uint64_t)row->id << 32 | row->thread,
            .row = row,
        };
        order[i] = (struct radix_item){(float)ranks[i].key, (uint32_t)i};
    }
    sort_ranked(order, count, ranks, false);
    for (size_t i = 0; i < count; i++)
        table->rows[inverted ? count - 1 - i : i] = ranks[order[i].index].row;
    free(order);
    free(ranks);
}
