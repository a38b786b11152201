/* All about one line or native function: the drill-down. */
#pragma once

#include "profile/query/table.h"

/* A snapshot, empty when zeroed. */
struct detail {
    struct basis basis;
    /* What is charged to it, as in TABLE_LINES; and the cost of every stack that it is on. */
    struct row own, total;
    /* Of `total`, as are the tables. */
    struct trend trend;
    /* The nearest lines above it: of your code, where the scope is that and there is one. */
    struct table callers;
    /* The outermost lines of your code above it: the endpoints that a helper serves. */
    struct table origins;
    /* The lines, native functions and kernels right below it. */
    struct table callees;
    /* The innermost frames below it, where the cost was really spent. */
    struct table leaves;
    struct table threads;
    /* What it works for: of the labels above it, the innermost of each kind. */
    struct table labels;
};

/* Replaces what `detail` held. */
void detail_query(struct detail *detail, struct profile *profile, const struct query *query,
                  uint32_t line_id, size_t trend_points);
void detail_free(struct detail *detail);
