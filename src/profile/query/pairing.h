/* Finds which lines, functions and labels of one profile are which of another. */
#pragma once

#include "profile/query/table.h"

/* One side is NULL for what only the other has. */
struct pair {
    const struct row *sides[2];
};

struct pairing {
    ARRAY(struct pair) lines, functions, labels;
    /* What the pairs point into. */
    struct table tables[2];
    struct row *function_rows[2], *label_rows[2];
};

void pairing_make(struct pairing *pairing, struct profile *before, struct profile *after);
void pairing_free(struct pairing *pairing);
