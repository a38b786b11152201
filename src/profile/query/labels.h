/* The cost of each label, with all that runs under it. */
#pragma once

#include "profile/query/label_columns.h"

struct label_row {
    uint32_t id;
    struct label_name label;
    /* Labels of one kind that run under each other form a tree. NULL at its top. */
    struct label_row *parent;
    uint32_t depth;
    /* See label_choice.h. */
    bool chosen;
    struct cost cost;
};

/* The rows of one kind, each before its children. */
struct label_section {
    const char *kind;
    /* The same for that kind in every later table, and below 32. */
    uint32_t group;
    struct label_row **rows;
    size_t count;
};

/* A snapshot, empty when zeroed. */
struct label_table {
    struct basis basis;
    /* Of the rows that have one parent. */
    enum label_column_id order;
    /* What a user asks about first comes first: endpoints, jobs and tests. Imports are last. */
    ARRAY(struct label_section) sections;
    /* The rows of all sections. */
    struct label_row **rows;
    size_t count;
    struct label_row *storage;
};

/* Replaces what `table` held. Narrowed to a label, it has that one and those inside it. */
void labels_query(struct label_table *table, const struct profile *profile,
                  const struct query *query, enum label_column_id order);
void labels_table_free(struct label_table *table);
