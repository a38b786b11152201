#include "tui/steady.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

/* In a column's own unit, of which a cell shows whole ones. */
#define NEGLIGIBLE 0.25
/* Of the time in view: this much is the work, even of a program that does little. */
#define NOTABLE_SHARE 0.05

bool steady_has_figures(const struct table *table, enum column_id id, const struct row *row)
{
    int64_t wall_ns = MAX(cost_wall(&row->cost), row->total_wall_ns);
    return row->active || column_get(id)->value(row, &table->basis) >= 1 ||
           basis_percent(&table->basis, wall_ns) >= 1 ||
           table_time_share(table, row) >= NOTABLE_SHARE;
}

/* A stray sample must not put a row of blanks above a line that waits or leaks. */
static void sink_blank_rows(struct table *table, enum column_id id)
{
    struct row **blank = alloc_resize(NULL, table->count + 1, sizeof(struct row *));
    size_t kept = 0, sunk = 0;
    for (size_t i = 0; i < table->count; i++) {
        struct row *row = table->rows[i];
        *(steady_has_figures(table, id, row) ? &table->rows[kept++] : &blank[sunk++]) = row;
    }
    for (size_t i = 0; i < sunk; i++)
        table->rows[kept + i] = blank[i];
    free(blank);
}

static bool is_close(const struct table *table, enum column_id id, const struct row *a,
                     const struct row *b)
{
    double x = column_get(id)->value(a, &table->basis), y = column_get(id)->value(b, &table->basis);
    if (steady_has_figures(table, id, a) != steady_has_figures(table, id, b) ||
        fabs(x - y) >= fmin(1, fmax(NEGLIGIBLE, fabs(x) / 10)))
        return false;
    /* Rows with next to nothing in this column are in order of wall time. */
    return id == COLUMN_WALL || fabs(x) >= NEGLIGIBLE || is_close(table, COLUMN_WALL, a, b);
}

static size_t rank_of(const struct steady *steady, const struct row *row)
{
    size_t rank = 0;
    while (rank < steady->count && steady->ids[rank] != row->id)
        rank++;
    return rank;
}

void steady_sort(struct steady *steady, struct table *table, enum column_id column, bool inverted)
{
    if (column != steady->column || inverted != steady->inverted)
        *steady = (struct steady){.column = column, .inverted = inverted};
    column_sort(table, column, inverted);
    if (!inverted)
        sink_blank_rows(table, column);
    struct row **rows = table->rows;
    size_t count = MIN(table->count, STEADY_ROWS);
    for (size_t i = 1; i < count; i++) {
        struct row *row = rows[i];
        size_t at = i, rank = rank_of(steady, row);
        for (; at > 0 && rank < rank_of(steady, rows[at - 1]) &&
               is_close(table, column, row, rows[at - 1]);
             at--)
            rows[at] = rows[at - 1];
        rows[at] = row;
    }
    for (steady->count = 0; steady->count < count; steady->count++)
        steady->ids[steady->count] = rows[steady->count]->id;
}
