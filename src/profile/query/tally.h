/* Building a table, for the queries that give one. */
#pragma once

#include "profile/query/scan.h"
#include "profile/query/table.h"

/* Finds rows by id while a table is built. */
struct tally {
    struct table *table;
    /* By id: one more than the row's place in storage. */
    uint32_t *places;
    struct map by_thread;
};

/* The row that a frame belongs to, in a table of lines, files or functions. */
static inline uint32_t tally_id_of(const struct profile *profile, uint32_t frame_id,
                                   enum table_kind kind)
{
    const struct frame *frame = &profile->code.frames.items[frame_id];
    return kind == TABLE_LINES ? frame->line : kind == TABLE_FILES ? frame->file : frame->function;
}

static inline size_t tally_id_count(const struct profile *profile, enum table_kind kind)
{
    const struct code *code = &profile->code;
    return kind == TABLE_LINES   ? code->lines.count
           : kind == TABLE_FILES ? code->files.count
                                 : code->functions.count;
}

/* Empties the table. Ids are below `id_count`. */
struct tally tally_begin(struct table *table, enum table_kind kind, const struct query *query,
                         size_t id_count);

/* Keeps the table's rows, to add more. */
struct tally tally_reopen(struct table *table, size_t id_count);

struct row *tally_add(struct tally *tally, uint32_t id, uint32_t thread);

/* These add the row if need be. It is valid until the next is added. */
static inline struct row *tally_get(struct tally *tally, uint32_t id)
{
    if (!tally->places[id]) {
        tally_add(tally, id, 0);
        tally->places[id] = (uint32_t)tally->table->storage.count;
    }
    return &tally->table->storage.items[tally->places[id] - 1];
}

struct row *tally_of_thread(struct tally *tally, uint32_t process, uint32_t thread);

/* Gives the rows their places and marks. */
void tally_finish(struct tally *tally, struct profile *profile, const struct basis *basis);

/* In place of tally_finish, when only the storage is wanted. */
void tally_abandon(struct tally *tally);

/* Fills in all of a line's row but its cost, which it must have. */
void tally_describe_line(struct row *row, struct profile *profile, const struct query *query,
                         const struct basis *basis);

bool tally_is_active(const struct row *row, const struct query *query, const struct basis *basis);

typedef double tally_key(const struct row *row, const struct basis *basis);

/* Largest first. Ties go by wall time, then by id. */
void tally_sort(struct table *table, tally_key *key, bool inverted);
void tally_sort_by_cpu(struct table *table);
