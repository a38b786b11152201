#include "tui/steady.h"

#include <math.h>
#include <sys/param.h>

/* In a column's own unit, of which a cell shows whole ones. */
#define NEGLIGIBLE 0.25

static bool is_close(const struct table *table, enum column_id id, const struct row *a,
                     const struct row *b)
{
    double x = column_get(id)->value(a, &table->basis), y = column_get(id)->value(b, &table->basis);
    if (fabs(x - y) >= fmin(1, fmax(NEGLIGIBLE, fabs(x) / 10)))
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
