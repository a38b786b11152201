/* The order of rows on screen: those that are all but equal keep the order that they had, so that
 * noise does not swap them, and those with no figure to show come last.
 */
#pragma once

#include "profile/columns.h"

#define STEADY_ROWS 128

/* The order last shown; empty when zeroed. */
struct steady {
    enum column_id column;
    bool inverted;
    uint32_t ids[STEADY_ROWS];
    size_t count;
};

void steady_sort(struct steady *steady, struct table *table, enum column_id column, bool inverted);
bool steady_has_figures(const struct table *table, enum column_id id, const struct row *row);
