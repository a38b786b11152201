/* Walks the entries that a query selects. */
#pragma once

#include "profile/model/model.h"
#include "profile/query/query.h"

enum scan_slices {
    SLICES_OF_WINDOW,
    SLICES_SEALED,
    /* What turns a sum of the sealed slices into one of the window. */
    SLICES_CORRECTING,
};

struct scan {
    const struct profile *profile;
    struct query query;
    /* Its total is left for the caller to fill. */
    struct basis basis;
    /* Slices are taken from the start of the run, not of the window. */
    bool from_start;
    enum scan_slices slices;
    /* Bits of the metrics that another pass adds up; see scan_passes. */
    uint64_t ignored;
    /* Stacks do not matter, so a thread's entries in a slice may come as one. */
    bool by_owner;
    /* Sums are by path of labels, not by charged frame. */
    bool by_label;
    size_t next_slice;
    const struct slice *slice;
    /* -1 if the slice is to be taken off, else 1. */
    int64_t sign;
    const uint8_t *end;
    struct slice_entry entry;
};

struct scan scan_start(const struct profile *profile, const struct query *query);

/* The metrics that are not sums over the window. */
static inline uint64_t scan_standing(const struct query *query)
{
    return (METRICS_LEVELS | METRICS_AT_PEAK) &
           ~(query->gpu_change ? METRIC_BIT(METRIC_GPU_LIVE) : 0);
}

#define SCAN_MAX_PASSES 3

/* Scans that together give a window's costs, each metric in one of them: METRICS_LEVELS and
 * METRICS_AT_PEAK need more of the history. The first is the window itself. Returns how many. */
size_t scan_passes(const struct scan *window, struct scan passes[static SCAN_MAX_PASSES]);

/* Adds the current entry, without the ignored metrics. */
static inline void scan_add_entry(const struct scan *scan, struct cost *cost)
{
    const uint8_t *at = scan->entry.metrics;
    for (uint64_t present = slice_varint(&at); present; present &= present - 1) {
        int64_t value = delta_unzigzag(slice_varint(&at));
        if (!(present & -present & scan->ignored))
            number_grow(&cost->values[__builtin_ctzll(present)], value);
    }
}

struct scan scan_one_slice(const struct profile *profile, const struct slice *slice);

/* The size of the entries that it has yet to look at. */
size_t scan_bytes(struct scan scan);

/* Moves to the next slice of the window, before its first entry. */
bool scan_next_slice(struct scan *scan);

/* The thread that an entry counts for today. */
uint32_t scan_thread(const struct scan *scan);

static inline bool scan_is_narrowed(const struct scan *scan)
{
    return scan->query.process || scan->query.label;
}

static inline bool scan_is_whole_run(const struct scan *scan)
{
    return scan->from_start && scan->basis.to_ns == scan->profile->now_ns;
}

/* Moves to the next selected entry of the current slice. */
__attribute__((always_inline)) static inline bool scan_next_in_slice(struct scan *scan)
{
    while (scan->entry.end < scan->end) {
        scan->entry = slice_read(scan->entry.end);
        if (!scan->query.process ||
            (scan->entry.process == scan->query.process &&
             (!scan->query.thread || scan_thread(scan) == scan->query.thread)))
            return true;
    }
    return false;
}

__attribute__((always_inline)) static inline bool scan_next(struct scan *scan)
{
    while (!scan_next_in_slice(scan))
        if (!scan_next_slice(scan))
            return false;
    return true;
}

/* Moves to the next selected entry whose stack is in that set of bits. */
bool scan_next_among(struct scan *scan, const uint64_t *stacks);

/* The sum of the current slice's selected entries. It uses them up. */
struct cost scan_slice_total(struct scan *scan);

/* The basis with its total. */
struct basis scan_basis(const struct profile *profile, const struct query *query);

struct trend_amounts {
    int64_t cpu_ns, wait_ns, bytes, gpu_bytes;
};

/* A trend is begun, given amounts in any order, and finished. */
void scan_begin_trend(struct trend *trend, size_t points);
void scan_add_to_trend(const struct scan *scan, struct trend *trend, struct trend_amounts amounts);
void scan_add_entry_to_trend(const struct scan *scan, struct trend *trend);
void scan_finish_trend(const struct scan *scan, struct trend *trend, double start_bytes);
