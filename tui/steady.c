#include "tui/steady.h"

#include "base/map.h"
#include "profile/query/idle.h"
#include "profile/query/leaks.h"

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
};

struct ranked {
    struct row *row;
    enum tier tier;
    /* What orders it within its tier. */
    double value;
    size_t former;
};

/* As a multiple of the least that its cell shows. */
static double figure(const struct order *order, enum column_id id, const struct row *row)
{
    const struct table *table = order->table;
    if (id == COLUMN_CPU && table->kind == TABLE_LINES)
        return fmax(figure(order, COLUMN_PYTHON, row),
                    fmax(figure(order, COLUMN_NATIVE, row), figure(order, COLUMN_SYSTEM, row)));
    return column_get(id)->value(row, &table->basis) / column_least(order->unit, id, &table->basis);
}

static bool is_flagged(const struct row *row)
{
    return row->hot || row_leaks(row, false) || row_leaks(row, true);
}

static bool has_figures(const struct order *order, const struct row *row)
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
    struct order order = {table, id, INFINITY, steady->first_from_bytes, steady->unit};
    if (id == COLUMN_CPU || id <= COLUMN_SYSTEM)
        order.notable =
            fmax(basis_percent(basis, NOTABLE_NS),
                 NOTABLE_SHARE * column_get(id)->value(&(struct row){.cost = basis->total}, basis));
    return order;
}

static enum tier tier_of(const struct order *order, const struct row *row, bool trailed)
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

static double value_of(const struct order *order, const struct row *row, enum tier tier)
{
    if (tier == TIER_LEADING || tier == TIER_BLANK)
        return column_get(order->id)->value(row, &order->table->basis) /
               fmin(column_least(order->unit, order->id, &order->table->basis), 1);
    if (tier == TIER_MEMORY)
        return figure(order, COLUMN_RESIDENT, row);
    if (tier == TIER_CALLER)
        return figure(order, COLUMN_TOTAL_CPU, row);
    return fmax(figure(order, COLUMN_WALL, row), figure(order, COLUMN_TOTAL_WALL, row));
}

static int compare(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    if (a->tier != b->tier)
        return NUMBER_ORDER(a->tier, b->tier);
    return a->value != b->value ? NUMBER_ORDER(b->value, a->value)
                                : NUMBER_ORDER(a->row->id, b->row->id);
}

static bool is_close(const struct ranked *a, const struct ranked *b)
{
    double noise = fmax(NEGLIGIBLE, fabs(a->value) / 10);
    return a->tier == b->tier &&
           fabs(a->value - b->value) < (a->tier == TIER_LEADING ? fmin(noise, 1) : noise);
}

static struct ranked rank(const struct steady *steady, const struct order *order, struct row *row)
{
    struct ranked ranked = {.row = row};
    while (ranked.former < steady->count && steady->ids[ranked.former] != row->id)
        ranked.former++;
    bool trailed = ranked.former < steady->count && !steady->led[ranked.former];
    ranked.tier = tier_of(order, row, trailed);
    ranked.value = value_of(order, row, ranked.tier);
    return ranked;
}

/* Blank rows can be legion, so they are only moved aside. Returns how many others there are. */
static size_t sink_blank_rows(struct table *table, const struct order *order)
{
    struct map shown = {0};
    for (size_t i = 0; i < table->count; i++) {
        const struct row *row = table_row_in_any_order(table, i);
        if (tier_of(order, row, false) != TIER_BLANK)
            map_set(&shown, (uintptr_t)row, 1);
    }
    struct row **blank = alloc_resize(NULL, table->count + 1, sizeof(struct row *));
    size_t kept = 0, sunk = 0;
    for (size_t i = 0; i < table->count; i++) {
        struct row *row = table->rows[i];
        *(map_get(&shown, (uintptr_t)row) ? &table->rows[kept++] : &blank[sunk++]) = row;
    }
    map_free(&shown);
    for (size_t i = 0; i < sunk; i++)
        table->rows[kept + i] = blank[i];
    free(blank);
    return kept;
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

void steady_sort(struct steady *steady, struct table *table, enum column_id column, bool inverted)
{
    if (column != steady->column || inverted != steady->inverted)
        *steady = (struct steady){.column = column,
                                  .inverted = inverted,
                                  .first_from_bytes = steady->first_from_bytes,
                                  .unit = steady->unit};
    column_sort(table, column, false);
    struct order order = order_by(steady, table, column);
    size_t shown = sink_blank_rows(table, &order);
    size_t count = MAX(shown, MIN(table->count, STEADY_ROWS));
    struct ranked *ranks = alloc_resize(NULL, count + 1, sizeof *ranks);
    for (size_t i = 0; i < count; i++)
        ranks[i] = rank(steady, &order, table->rows[i]);
    qsort(ranks, shown, sizeof *ranks, compare);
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
