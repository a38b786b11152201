/* A window's costs by frame and by function.
 *
 * Adding up a million entries takes longer than a key may. So a profile can keep these sums for the
 * whole run, and a window that holds most of the run is then found by taking off what it lacks. */
#pragma once

#include "profile/model/slice.h"

/* By charged frame. Each metric has an array of its own, NULL until it is met, so that only those
 * in use take room in the cache. */
struct frame_sums {
    int64_t *of_metric[METRIC_COUNT];
    size_t frames;
};

struct times {
    int64_t cpu_ns, wait_ns;
};

/* By function, with all that it calls. */
struct function_sums {
    ARRAY(struct times) times;
};

struct scan;

struct frame_sums sums_by_frame(const struct scan *window);
/* The same for only those metrics, which must be sums over the window. */
struct frame_sums sums_of_metrics(const struct scan *window, uint64_t metrics);
/* The same by the ids of labels' paths, each without the paths that go on from it. */
struct frame_sums sums_by_label_path(const struct scan *window);
void sums_free_frames(struct frame_sums *sums);

/* Free `times.items`. */
struct function_sums sums_by_function(const struct scan *window);
