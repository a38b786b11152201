/* The costs that have not been pushed yet and the memory that is held, for each host. Empty when
 * zeroed. */
#pragma once

#include "base/map.h"
#include "push/series.h"

struct host_tally {
    char *name;
    /* For each sample type, by stack. */
    struct map sums[SAMPLE_TYPE_COUNT];
};

struct tally {
    ARRAY(struct host_tally) hosts;
};

/* Moves the profile's whole history into it. */
void tally_absorb(struct tally *tally, struct profile *profile);

/* Takes out the series that have values, and returns how many. There are none where nothing has
 * run or waited, so a program that has ended holds no memory. Free the values of each. */
size_t tally_take(struct host_tally *host, const struct profile *profile,
                  struct series series[static SAMPLE_TYPE_COUNT]);

void tally_free(struct tally *tally);
