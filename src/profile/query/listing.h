/* One file's lines in order with their costs: annotated source, whole or reduced. */
#pragma once

#include "profile/query/table.h"

struct listing_item {
    /* The line; for a gap, the first that it leaves out. */
    uint32_t number;
    /* One "..." in place of a run of lines without activity. */
    bool gap;
    /* In the table that the listing was made from; NULL without cost. */
    struct row *row;
};

/* Empty when zeroed. */
struct listing {
    ARRAY(struct listing_item) items;
};

/* Replaces what `listing` held. `lines` is a TABLE_LINES. A file without source lists only its
 * lines with cost, with gaps between. */
void listing_make(struct listing *listing, const struct profile *profile, const struct table *lines,
                  uint32_t file_id, bool reduced);
void listing_free(struct listing *listing);
