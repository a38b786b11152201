/* The costs of one stretch of time, packed. Each entry is a process id, a size, and that many bytes
 * of a delta entry. The bytes are the profile's own, so reading them checks nothing. */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"
#include "profile/model/cost.h"
#include "profile/model/profile.h"

/* What has been given up to make a slice smaller. */
enum folding {
    FOLDING_NONE,
    FOLDING_THREADS,
    FOLDING_PROCESSES,
};

struct slice {
    /* A sealed slice is sorted, never changes, and is shared by histories. */
    unsigned references;
    enum folding folding;
    int64_t start_ns, end_ns;
    struct cost total;
    struct buffer entries;
    /* See slice_by_owner. */
    struct buffer owners;
    /* See slice_of_label: the part last asked for, or NULL; and of a part, its label. */
    struct slice *part;
    uint32_t label;
};

struct slice_entry {
    uint32_t process, stack, thread;
    /* The delta entry, and where in it the set of metrics starts. */
    const uint8_t *start, *metrics, *end;
};

static inline uint64_t slice_varint(const uint8_t **at)
{
    uint64_t byte = *(*at)++, value = byte & 0x7f;
    for (int shift = 7; byte >= 0x80; shift += 7) {
        byte = *(*at)++;
        value |= (byte & 0x7f) << shift;
    }
    return value;
}

/* The next entry starts at this one's `end`. */
__attribute__((always_inline)) static inline struct slice_entry slice_read(const uint8_t *at)
{
    struct slice_entry entry;
    entry.process = (uint32_t)slice_varint(&at);
    size_t size = slice_varint(&at);
    entry.start = at;
    entry.end = at + size;
    entry.stack = (uint32_t)slice_varint(&at);
    entry.thread = (uint32_t)slice_varint(&at);
    entry.metrics = at;
    return entry;
}

static inline void slice_add_entry(const struct slice_entry *entry, int64_t values[METRIC_COUNT])
{
    const uint8_t *at = entry->metrics;
    for (uint64_t present = slice_varint(&at); present; present &= present - 1)
        number_grow(&values[__builtin_ctzll(present)], delta_unzigzag(slice_varint(&at)));
}

#define METRIC_BIT(metric) (UINT64_C(1) << (metric))
#define METRICS_CPU                                                                                \
    (METRIC_BIT(METRIC_PYTHON) | METRIC_BIT(METRIC_NATIVE) | METRIC_BIT(METRIC_SYSTEM))
#define METRICS_CALLS (METRIC_BIT(METRIC_CALLS_SEEN_AGAIN + 1) - METRIC_BIT(METRIC_CALLS))
#define METRICS_HELD (METRIC_BIT(METRIC_LIVE) | METRIC_BIT(METRIC_RESIDENT))
#define METRICS_WAIT (METRIC_BIT(METRIC_WAIT_RUNNABLE + 1) - METRIC_BIT(METRIC_WAIT_IO))

/* A query gives these as they stood when its window ended, and those at the peak as of the whole
 * run; not as changes. */
#define METRICS_LEVELS                                                                             \
    (METRIC_BIT(METRIC_RESIDENT) | METRIC_BIT(METRIC_FIRST_TOUCHED) |                              \
     METRIC_BIT(METRIC_GPU_LIVE) | METRIC_BIT(METRIC_GPU_SPARE))
#define METRICS_AT_PEAK                                                                            \
    (METRIC_BIT(METRIC_AT_PEAK) | METRIC_BIT(METRIC_FIRST_TOUCHED_AT_PEAK) |                       \
     METRIC_BIT(METRIC_GPU_AT_PEAK) | METRIC_BIT(METRIC_GPU_AT_OOM))

/* All whose sum since the run began is an amount that is held. */
#define METRICS_OF_MEMORY_HELD                                                                     \
    (METRICS_LEVELS | METRICS_AT_PEAK | METRIC_BIT(METRIC_LIVE) | METRIC_BIT(METRIC_RSS) |         \
     METRIC_BIT(METRIC_RSS_SHARED) | METRIC_BIT(METRIC_RSS_LIBRARY) | METRIC_BIT(METRIC_RSS_KEPT))

static inline bool slice_has_any(const struct slice_entry *entry, uint64_t metrics)
{
    const uint8_t *at = entry->metrics;
    return slice_varint(&at) & metrics;
}

/* The sum of an entry's values of the `wanted` metrics. */
static inline int64_t slice_sum(const struct slice_entry *entry, uint64_t wanted)
{
    const uint8_t *at = entry->metrics;
    int64_t sum = 0;
    for (uint64_t present = slice_varint(&at); present & wanted; present &= present - 1) {
        int64_t value = delta_unzigzag(slice_varint(&at));
        if (present & -present & wanted)
            number_grow(&sum, value);
    }
    return sum;
}

/* Adds to a slice that is not sealed. An entry of zeros is left out. */
void slice_append(struct slice *slice, uint32_t process, const struct delta_entry *entry);

/* These make a sealed slice with one reference, in which processes and threads that are no longer
 * listed have become 0 and THREAD_SHORT_LIVED. `b` may be NULL. */
struct slice *slice_seal(const struct profile *profile, const struct slice *open);
struct slice *slice_merge(const struct profile *profile, const struct slice *a,
                          const struct slice *b, enum folding folding);

/* Entries with the same sums for each thread, but perhaps without stacks. A sealed slice works them
 * out once, when first asked. */
struct span slice_by_owner(const struct slice *slice);

/* The entries whose stacks have that label, and their total. They are picked out once, since a
 * screen that is narrowed asks many times a second. Valid until the slice changes or is asked for
 * another label. */
const struct slice *slice_of_label(const struct profile *profile, const struct slice *slice,
                                   uint32_t label);

void slice_release(struct slice *slice);
