/* What got slower or bigger from one profile to another. */
#pragma once

#include "profile/query/table.h"

enum diff_measure {
    /* Seconds. */
    DIFF_CPU,
    DIFF_WAIT,
    /* Counts as not measured when no task awaited on either side. */
    DIFF_AWAIT,
    DIFF_GPU,
    DIFF_GPU_IDLE,
    /* Bytes. */
    DIFF_PEAK,
    DIFF_NET,
    DIFF_ALLOC,
    DIFF_COPY,
    /* A line's resident peak; in the totals, the peak of the tree's RSS. */
    DIFF_RSS_PEAK,
    DIFF_RESIDENT,
    DIFF_GPU_PEAK,
    DIFF_GPU_LIVE,
    DIFF_MEASURE_COUNT
};

enum diff_verdict {
    /* One of the profiles lacks this measure. */
    DIFF_UNMEASURED,
    DIFF_SAME,
    /* The change is within what sampling and a second run would give anyway. */
    DIFF_NOISE,
    DIFF_BETTER,
    DIFF_WORSE,
};

struct diff_change {
    double before, after;
    enum diff_verdict verdict;
    /* With DIFF_UNMEASURED: one side has resident figures all the same, so its amount is shown. */
    bool only_before, only_after;
};

static inline bool diff_is_shown(const struct diff_change *change)
{
    return change->verdict != DIFF_UNMEASURED || change->only_before || change->only_after;
}

struct diff_row {
    /* `file` is NULL on the side that lacks it. */
    struct place before, after;
    struct diff_change changes[DIFF_MEASURE_COUNT];
};

/* Valid while both profiles are. Rows with real changes come first, the largest at the top. */
struct diff {
    struct profile *before, *after;
    struct diff_change totals[DIFF_MEASURE_COUNT];
    /* A label's place has its kind as the file and its name as the function. Labels are compared
     * only if both sides have some, since an older profile has none. */
    ARRAY(struct diff_row) functions, lines, labels;
};

/* Lines are matched by their text and function, so they may have moved. */
void diff_make(struct diff *diff, struct profile *before, struct profile *after);
void diff_free(struct diff *diff);

/* Compares all but the peaks. Either row may be NULL. `measured` has bits of enum measured. */
struct diff_row diff_of_sums(const struct row *before, const struct row *after, unsigned measured);

/* For --fail-above: whether total CPU time, GPU time, peak memory or peak RSS really grew by more
 * than `percent`. `which` receives the first that did. */
bool diff_exceeds(const struct diff *diff, double percent, enum diff_measure *which);

/* "CPU", "PEAK" and so on. */
const char *diff_measure_title(enum diff_measure measure);

/* "noise", "worse" and so on; "" for what was not measured. */
const char *diff_verdict_name(enum diff_verdict verdict);

struct diff_text {
    /* "1.20 s", "412 MB", or "-"; "+0.31 s", after a "~" when it is noise; "+26%" or "new". */
    char before[32], after[32], change[40], percent[32];
};

struct diff_text diff_describe(enum diff_measure measure, const struct diff_change *change);
