/* Building a table, for the queries that give one. */
#pragma once

#include "profile/scan.h"
#include "profile/table.h"

/* Finds rows by id while a table is built. */
struct rows {
    struct table *table;
    /* By id: one more than the row's place in storage. */
    uint32_t *places;
    struct map by_thread;
};

/* Empties the table. Ids are below `id_count`. */
struct rows rows_begin(struct table *table, enum table_kind kind, const struct query *query,
                       size_t id_count);

struct row *rows_add(struct rows *rows, uint32_t id, uint32_t thread);

/* These add the row if need be. It is valid until the next is added. */
static inline struct row *rows_get(struct rows *rows, uint32_t id)
{
    if (!rows->places[id]) {
        rows_add(rows, id, 0);
        rows->places[id] = (uint32_t)rows->table->storage.count;
    }
    return &rows->table->storage.items[rows->places[id] - 1];
}

struct row *rows_of_thread(struct rows *rows, uint32_t process, uint32_t thread);

/* Gives the rows their places, marks and order. */
void rows_finish(struct rows *rows, struct profile *profile, const struct basis *basis);

/* In place of rows_finish, when only the storage is wanted. */
void rows_abandon(struct rows *rows);

/* Fills in all of a line's row but its cost, which it must have. */
void rows_describe_line(struct row *row, struct profile *profile, const struct query *query,
                        const struct basis *basis);

typedef double rows_key(const struct row *row, const struct basis *basis);

/* Largest first. Ties go by wall time, then by id. */
void rows_sort(struct table *table, rows_key *key, bool inverted);
