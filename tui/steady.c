#include "tui/steady.h"

#include "base/map.h"
#include "profile/query/idle.h"
#include "profile/query/leaks.h"
#include "profile/query/radix.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

/* In a column's own unit, of which a cell shows whole ones. */
#define NEGLIGIBLE 0.25
/* This much of a kind of CPU time is the work, even of a program that does too little to show. */
#define NOTABLE_SHARE 0.2
#define NOTABLE_NS (30 * NS_PER_MS)
/* A row that hovers around its first figure would otherwise leap up and down. */
#define PROMOTION_MARGIN 1.3

enum tier {
    TIER_MEMORY,
    TIER_LEADING,
    TIER_FLAGGED,
    /* A function of yours that keeps others busy. */
    TIER_CALLER,
    TIER_YOURS,
    TIER_LIBRARY,
    TIER_IDLE,
    TIER_BLANK,
};

struct order {
    const struct table *table;
    enum column_id id;
    /* The value from which a row leads although its cell is blank. */
    double notable;
    int64_t first_from_bytes;
    enum time_unit unit;
    /* Of each column, once it has been asked for; there can be 100,000 rows. */
    double least[COLUMN_COUNT];
};

struct ranked {
    struct row *row;
    uint32_t id;
    enum tier tier;
    /* What orders it within its tier. */
    double value;
    size_t former;
};

static double least_of(struct order *order, enum column_id id)
{
    if (!order->least[id])
        order->least[id] = column_least(order->unit, id, &order->table->basis);
    return order->least[id];
}

/* As a multiple of the least that its cell shows. */
static double figure(struct order *order, enum column_id id, const struct row *row)
{
    const struct table *table = order->table;
    const int64_t *values = row->cost.values;
    /* A line shows the three kinds, and not their sum. */
    if (id == COLUMN_CPU && table->kind == TABLE_LINES) {
        int64_t most =
            MAX(values[METRIC_PYTHON], MAX(values[METRIC_NATIVE], values[METRIC_SYSTEM]));
        return basis_percent(&table->basis, most) / least_of(order, COLUMN_PYTHON);
    }
    return column_get(id)->value(row, &table->basis) / least_of(order, id);
}

static bool is_flagged(const struct row *row)
{
    return row->hot || row_leaks(row, false) || row_leaks(row, true);
}

static bool has_figures(struct order *order, const struct row *row)
{
    static const enum column_id own[] = {COLUMN_CPU,      COLUMN_WAIT,       COLUMN_GPU,
                                         COLUMN_GPU_IDLE, COLUMN_GPU_MEMORY, COLUMN_NET,
                                         COLUMN_COPY};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (fabs(figure(order, own[i], row)) >= 1)
            return true;
    return is_flagged(row) || column_get(COLUMN_RESIDENT)->has_news(row);
}

bool steady_has_figures(const struct steady *steady, const struct table *table,
                        const struct row *row)
{
    return has_figures(&(struct order){.table = table, .unit = steady->unit}, row);
}

static struct order order_by(const struct steady *steady, const struct table *table,
                             enum column_id id)
{
    const struct basis *basis = &table->basis;
    struct order order = {table, id, INFINITY, steady->first_from_bytes, steady->unit, {0}};
    if (id == COLUMN_CPU || id <= COLUMN_SYSTEM)
        order.notable =
            fmax(basis_percent(basis, NOTABLE_NS),
                 NOTABLE_SHARE * column_get(id)->value(&(struct row){.cost = basis->total}, basis));
    return order;
}

static enum tier tier_of(struct order *order, const struct row *row, bool trailed)
{
    const struct table *table = order->table;
    double margin = trailed ? PROMOTION_MARGIN : 1;
    double value = column_get(order->id)->value(row, &table->basis);
    if (order->first_from_bytes && row->cost.values[METRIC_RESIDENT] >= order->first_from_bytes)
        return TIER_MEMORY;
    bool by_waiting =
        order->id == COLUMN_WAIT || order->id == COLUMN_WALL || order->id == COLUMN_TOTAL_WALL;
    bool leads = value > margin * order->notable || figure(order, order->id, row) >= margin;
    if ((by_waiting || !leads) && row->active && !is_flagged(row) && idle_row(table, row))
        return TIER_IDLE;
    if (leads)
        return TIER_LEADING;
    if (!row->active && table->query.threshold_percent <= 1)
        return TIER_BLANK;
    if (is_flagged(row))
        return TIER_FLAGGED;
    if (row->place.yours && figure(order, COLUMN_TOTAL_CPU, row) >= 1)
        return TIER_CALLER;
    if (has_figures(order, row) || figure(order, COLUMN_TOTAL_WALL, row) >= 1)
        return row->place.yours ? TIER_YOURS : TIER_LIBRARY;
    return TIER_BLANK;
}

static double value_of(struct order *order, const struct row *row, enum tier tier)
{
    if (tier == TIER_LEADING || tier == TIER_BLANK)
        return column_get(order->id)->value(row, &order->table->basis) /
               fmin(least_of(order, order->id), 1);
    if (tier == TIER_MEMORY)
        return figure(order, COLUMN_RESIDENT, row);
    if (tier == TIER_CALLER)
        return figure(order, COLUMN_TOTAL_CPU, row);
    return fmax(figure(order, COLUMN_WALL, row), figure(order, COLUMN_TOTAL_WALL, row));
}

static int compare(const void *left, const void *right, void *all)
{
    const struct ranked *a = (struct ranked *)all + ((const struct radix_item *)left)->index;
    const struct ranked *b = (struct ranked *)all + ((const struct radix_item *)right)->index;
    return a->value != b->value ? NUMBER_ORDER(b->value, a->value) : NUMBER_ORDER(a->id, b->id);
}

/* By tier, then by value. The radix sort rounds values, so what it leaves tied is sorted exactly.
 */
static struct ranked *sorted_copy(struct ranked *ranks, size_t count, size_t room)
{
    struct ranked *sorted = alloc_resize(NULL, room, sizeof *sorted);
    struct radix_item *items = alloc_resize(NULL, count, sizeof *items);
    size_t starts[TIER_BLANK + 2] = {0};
    for (size_t i = 0; i < count; i++) {
        items[i] = (struct radix_item){(float)ranks[i].value, (uint32_t)i};
        starts[ranks[i].tier + 1]++;
    }
    radix_sort(items, count);
    for (size_t first = 0, next = 1; first < count; first = next++) {
        while (next < count && items[next].key == items[first].key)
            next++;
        if (next - first > 1)
            qsort_r(items + first, next - first, sizeof *items, compare, ranks);
    }
    for (int tier = 1; tier <= TIER_BLANK; tier++)
        starts[tier] += starts[tier - 1];
    for (size_t i = 0; i < count; i++)
        sorted[starts[ranks[items[i].index].tier]++] = ranks[items[i].index];
    free(items);
    return sorted;
}

static bool is_close(const struct ranked *a, const struct ranked *b)
{
    double noise = fmax(NEGLIGIBLE, fabs(a->value) / 10);
    return a->tier == b->tier &&
           fabs(a->value - b->value) < (a->tier == TIER_LEADING ? fmin(noise, 1) : noise);
}

/* `places` holds one more than where each id was last shown. */
static struct ranked rank(const struct steady *steady, const struct map *places,
                          struct order *order, struct row *row, enum tier tier)
{
    size_t place = (size_t)map_get(places, row->id);
    if (place && !steady->led[place - 1])
        tier = tier_of(order, row, true);
    return (struct ranked){row, row->id, tier, value_of(order, row, tier),
                           place ? place - 1 : steady->count};
}

static void keep_former_order(struct ranked *ranks, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct ranked moved = ranks[i];
        size_t at = i;
        for (; at > 0 && moved.former < ranks[at - 1].former && is_close(&moved, &ranks[at - 1]);
             at--)
            ranks[at] = ranks[at - 1];
        ranks[at] = moved;
    }
}

/* Gives the rows that are not blank, in order, and after them enough blank ones to fill a screen.
 * Blank rows can be legion, and are left in order at the end of the table. */
static struct ranked *rank_rows(const struct steady *steady, struct order *order,
                                struct table *table, size_t *shown)
{
    struct map places = {0};
    for (size_t i = steady->count; i > 0; i--)
        map_set(&places, steady->ids[i - 1], (int64_t)i);
    struct ranked *unsorted = alloc_resize(NULL, table->count, sizeof *unsorted);
    struct table blank = {.basis = table->basis,
                          .rows = alloc_resize(NULL, table->count, sizeof(struct row *))};
    *shown = 0;
    for (size_t i = 0; i < table->count; i++) {
        struct row *row = table_row_in_any_order(table, i);
        enum tier tier = tier_of(order, row, false);
        if (tier == TIER_BLANK)
            blank.rows[blank.count++] = row;
        else
            unsorted[(*shown)++] = rank(steady, &places, order, row, tier);
    }
    column_sort(&blank, order->id, false);
    struct ranked *ranks = sorted_copy(unsorted, *shown, *shown + STEADY_ROWS);
    for (size_t i = *shown; i < table->count; i++) {
        table->rows[i] = blank.rows[i - *shown];
        if (i < STEADY_ROWS)
            ranks[i] = rank(steady, &places, order, table->rows[i], TIER_BLANK);
    }
    free((void *)blank.rows);
    free(unsorted);
    map_free(&places);
    return ranks;
}

void steady_sort(struct steady *steady, struct table *table, enum column_id column, bool inverted)
{
    if (column != steady->column || inverted != steady->inverted)
        *steady = (struct steady){.column = column,
                                  .inverted = inverted,
                                  .first_from_bytes = steady->first_from_bytes,
                                  .unit = steady->unit};
    struct order order = order_by(steady, table, column);
    size_t shown;
    struct ranked *ranks = rank_rows(steady, &order, table, &shown);
    size_t count = MAX(shown, MIN(table->count, STEADY_ROWS));
    steady->count = MIN(count, STEADY_ROWS);
    keep_former_order(ranks, steady->count);
    for (size_t i = 0; i < steady->count; i++) {
        steady->ids[i] = ranks[i].row->id;
        steady->led[i] = ranks[i].tier <= TIER_LEADING;
    }
    steady->memory_leads = shown && ranks[0].tier == TIER_MEMORY;
    for (size_t i = 0; i < count; i++)
        table->rows[inverted && i < shown ? shown - 1 - i : i] = ranks[i].row;
    free(ranks);
}
