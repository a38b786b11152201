/* Where the resident size goes: its named parts, the peak with its lines, and the way to a limit.
 * The snapshots of device memory take the same form as that peak. */
#pragma once

#include "profile/query/summary.h"
#include "profile/query/table.h"

/* Less than this is not what a job is killed for. */
#define RESIDENT_MUCH_BYTES (INT64_C(100) << 20)
#define RESIDENT_MAX_PARTS 6

struct resident_part {
    const char *name;
    int64_t bytes;
};

/* Parts that add up to `total`, which can be a peak above the sample in `parts`. Returns how many.
 */
size_t resident_name_parts(const struct profile *profile, const struct rss_parts *parts,
                           int64_t total, struct resident_part named[static RESIDENT_MAX_PARTS]);

/* How long until the RSS reaches the limit; 0 unless it is growing steadily now, and would within a
 * day. `summary` is of the same query. */
int64_t resident_time_to_limit(const struct profile *profile, const struct query *query,
                               const struct summary *summary);

#define PEAK_MAX_PATHS 3
#define PEAK_MAX_CALLERS 8

/* One way by which a line was reached. */
struct peak_path {
    int64_t bytes;
    /* Line ids, the nearest first: of your code, where the scope is that and there is any. */
    uint32_t callers[PEAK_MAX_CALLERS];
    size_t depth;
};

struct peak_line {
    struct row *row;
    /* The bytes that it held. */
    int64_t amount;
    /* The largest first. One without callers is left out. */
    struct peak_path paths[PEAK_MAX_PATHS];
    size_t path_count;
};

enum peak_moment {
    /* When the tree's RSS was highest. */
    MOMENT_RSS_PEAK,
    /* Of device memory: when each process held most, when it last ran out, and the window's end. */
    MOMENT_GPU_PEAK,
    MOMENT_GPU_OOM,
    MOMENT_GPU_END,
};

/* A snapshot, empty when zeroed. */
struct peak {
    /* Of the whole tree, whatever the query. `bytes` is 0 where it is not measured. */
    struct rss_peak rss;
    /* What all lines held; 0 where it is not measured. */
    int64_t bytes;
    struct table table;
    /* Those that held 1 MB or more, the largest first. */
    ARRAY(struct peak_line) lines;
};

/* Replaces what `peak` held. But for MOMENT_GPU_END it is of the whole run, whatever the query's
 * window. */
void peak_query(struct peak *peak, struct profile *profile, const struct query *query,
                enum peak_moment moment);
/* As "GPU memory at the peak: 6.1 GB". Release with free(). */
char *peak_gpu_title(const struct peak *peak, const struct profile *profile,
                     enum peak_moment moment);
void peak_free(struct peak *peak);
