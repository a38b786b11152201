/* The sparklines of a table's rows. */
#include <stdlib.h>

#include "base/bits.h"
#include "profile/query/tally.h"

static void add_to_trend(struct table *table, const struct scan *scan, int64_t place)
{
    if (place)
        scan_add_entry_to_trend(scan, &table->trends[place - 1]);
}

static void gather_by_owner(struct table *table, struct scan scan, const struct map *wanted)
{
    scan.by_owner = true;
    while (scan_next(&scan)) {
        uint64_t process = (uint64_t)scan.entry.process << 32;
        add_to_trend(table, &scan, map_get(wanted, process));
        if (scan.entry.thread)
            add_to_trend(table, &scan, map_get(wanted, process | scan_thread(&scan)));
    }
}

/* A bit for each stack that is charged to a wanted row. Those fit in the cache; stacks do not. */
static uint64_t *find_stacks(const struct table *table, const struct profile *profile,
                             const struct map *wanted)
{
    uint64_t *ids = bits_new(tally_id_count(profile, table->kind));
    uint64_t *frames = bits_new(profile->code.frames.count);
    uint64_t *stacks = bits_new(profile->stacks.all.count);
    for (size_t i = 0; i < wanted->capacity; i++)
        bits_put(ids, wanted->slots[i].key >> 32, wanted->slots[i].value);
    for (uint32_t id = 0; id < profile->code.frames.count; id++)
        bits_put(frames, id, bits_has(ids, tally_id_of(profile, id, table->kind)));
    enum scope scope = table->query.scope;
    for (uint32_t id = 0, count = (uint32_t)profile->stacks.all.count; id < count; id++)
        if (bits_has(frames, model_stack(profile, id)->charged[scope]))
            bits_put(stacks, id, true);
    free(ids);
    free(frames);
    return stacks;
}

static void gather_by_stack(struct table *table, struct scan scan, const struct map *wanted)
{
    const struct profile *profile = scan.profile;
    uint64_t *stacks = find_stacks(table, profile, wanted);
    while (scan_next_among(&scan, stacks)) {
        uint32_t frame = model_stack(profile, scan.entry.stack)->charged[scan.query.scope];
        add_to_trend(table, &scan,
                     map_get(wanted, (uint64_t)tally_id_of(profile, frame, table->kind) << 32));
    }
    free(stacks);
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
    if (wanted.count && table->kind == TABLE_PROCESSES)
        gather_by_owner(table, scan, &wanted);
    else if (wanted.count && table->kind < TABLE_PROCESSES)
        gather_by_stack(table, scan, &wanted);
    for (size_t i = 0; i < wanted.count; i++)
        scan_finish_trend(&scan, &table->trends[i], 0);
    map_free(&wanted);
}
