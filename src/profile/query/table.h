/* Rows of costs: by line, file, function, or process and thread. */
#pragma once

#include "profile/model/leak_findings.h"
#include "profile/query/query.h"

struct row {
    /* A line, file, function or process id, by the table's kind. With `thread`, it names the same
     * row in every later table of that kind. */
    uint32_t id;
    /* In TABLE_PROCESSES and TABLE_THREADS: 0 for the process itself. */
    uint32_t thread;
    /* In TABLE_PROCESSES: the level in the tree. */
    uint16_t depth;
    bool hot;
    /* It reaches the query's threshold. */
    bool active;
    /* For a process or thread, all empty. */
    struct place place;
    /* With all that it calls. Only in TABLE_FUNCTIONS. */
    int64_t total_cpu_ns, total_wall_ns;
    struct cost cost;
    /* Only in TABLE_LINES, and always of the whole run and all processes. */
    int64_t held_bytes, peak_bytes, resident_peak_bytes, gpu_peak_bytes;
    float leak_likelihood, leak_bytes_per_s, gpu_leak_likelihood, gpu_leak_bytes_per_s;
    /* NULL until table_fill_trends. */
    struct trend *trend;
};

enum table_kind {
    /* Every line with any cost in the window, and any that leaks or keeps 1 MB resident or on a
     * device. */
    TABLE_LINES,
    TABLE_FILES,
    /* Functions in scope that were on a stack, and any others that were charged. */
    TABLE_FUNCTIONS,
    /* In tree order, each process before its threads and children. Ignores the narrowing. */
    TABLE_PROCESSES,
    /* These are parts of a struct detail. The ids of TABLE_RELATED are line ids. */
    TABLE_RELATED,
    TABLE_THREADS,
    TABLE_LABELS,
};

/* A snapshot: it stays valid while the profile is fed. Empty when zeroed. */
struct table {
    enum table_kind kind;
    struct query query;
    struct basis basis;
    /* By CPU time, then by wall time. The caller may reorder and drop these pointers. */
    struct row **rows;
    size_t count;
    ARRAY(struct row) storage;
    struct trend *trends;
    /* See callees.h. */
    bool has_callees;
};

/* Most of its resident bytes, now or at the peak, are of the kind whose frees are not seen. */
static inline bool row_is_first_touch(const struct row *row, bool at_peak)
{
    const int64_t *values = row->cost.values;
    return at_peak ? values[METRIC_FIRST_TOUCHED_AT_PEAK] > values[METRIC_AT_PEAK] / 2
                   : values[METRIC_FIRST_TOUCHED] > values[METRIC_RESIDENT] / 2;
}

/* It has a leak of that kind that is reported. */
static inline bool row_leaks(const struct row *row, bool on_gpu)
{
    return (on_gpu ? row->gpu_leak_likelihood : row->leak_likelihood) >= (float)LEAK_REPORTED_FROM;
}

/* A large table is far quicker to walk as it lies in memory. */
static inline struct row *table_row_in_any_order(const struct table *table, size_t index)
{
    return table->storage.count == table->count ? &table->storage.items[index] : table->rows[index];
}

/* Replaces what `table` held, reusing its memory. */
void table_query(struct table *table, struct profile *profile, const struct query *query,
                 enum table_kind kind);
/* The same with the rows in no order, for a caller that sorts them itself. */
void table_query_unsorted(struct table *table, struct profile *profile, const struct query *query,
                          enum table_kind kind);
void table_free(struct table *table);

/* Gives `count` of the table's rows (those on screen) a trend of `points` steps, and takes those of
 * the other rows away. NULLs among `rows` are skipped. Not for the tables of a detail. */
void table_fill_trends(struct table *table, const struct profile *profile, struct row *const *rows,
                       size_t count, size_t points);

/* A row's share of the CPU and GPU time in view, from 0 to 1. */
double table_time_share(const struct table *table, const struct row *row);
