/* What each line did in a window, against as long a time just before it. */
#pragma once

#include "profile/query/diff.h"

struct change {
    /* `before` has no length when the window starts the run. */
    struct basis before, after;
    /* The earlier amounts are scaled to the window's length. Peaks are not compared. */
    struct diff_change totals[DIFF_MEASURE_COUNT];
    ARRAY(struct diff_row) lines;
};

/* Replaces what `change` held. Release `lines.items` with free(). */
void change_query(struct change *change, struct profile *profile, const struct query *query);
