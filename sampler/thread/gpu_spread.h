/* How unevenly a program launches its device time, and so how far apart windows may be before
 * chance would put a line points off. Empty when zeroed.
 *
 * Context: the sampler thread. */
#pragma once

#include <stdint.h>

#define STRETCH_BITS 8

/* Traced time is cut into stretches of a window's length. */
struct gpu_spread {
    /* By number, wrapping around: the device time that each launched, as a share of its length. */
    double shares[1 << STRETCH_BITS];
    uint32_t latest;
    int64_t latest_ends_ns;
    /* Sums over stretches, in which the past fades, and the traced time that they cover. */
    double count, sum, squares;
    int64_t traced_ns;
};

/* The number of the stretch that a launch falls in, given when its window opened. */
uint32_t gpu_spread_place(struct gpu_spread *spread, int64_t time_ns, int64_t opens_ns);

void gpu_spread_add(struct gpu_spread *spread, uint32_t stretch, int64_t work_ns);

/* For a run of this age, of which this much has been traced. */
int64_t gpu_spread_longest_pause(struct gpu_spread *spread, int64_t age_ns, int64_t traced_ns);
