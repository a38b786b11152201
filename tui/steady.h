/* The order of rows on screen. Those with a figure in the sorted column lead. The rest are equal to
 * the eye, so the most telling come next and rows of blanks last. Rows that are all but equal keep
 * the order that they had, so that noise does not swap them.
 */
#pragma once

#include "profile/query/columns.h"

#define STEADY_ROWS 128

/* The order last shown; empty when zeroed. */
struct steady {
    enum column_id column;
    bool inverted;
    uint32_t ids[STEADY_ROWS];
    bool led[STEADY_ROWS];
    size_t count;
    /* The caller's to set: rows with this much resident come before all others, unless it is 0. */
    int64_t first_from_bytes;
    /* The caller's too: which figures show depends on it. */
    enum time_unit unit;
    /* There is a row with that much resident. */
    bool memory_leads;
};

void steady_sort(struct steady *steady, struct table *table, enum column_id column, bool inverted);
/* Whether a cost of the row's own shows, other than its share of the allocation. */
bool steady_has_figures(const struct steady *steady, const struct table *table,
                        const struct row *row);
