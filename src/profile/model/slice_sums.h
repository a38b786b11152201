/* A slice that is being added up from many intervals, which is far quicker than merging them. */
#pragma once

#include "base/map.h"
#include "profile/model/slice.h"

/* Empty when zeroed. */
struct slice_sums {
    ARRAY(struct summed_entry {
        uint32_t process;
        struct delta_entry sum;
    })
    all;
    /* A small number for each process and thread; and by that and stack, one more than an index. */
    struct map owners, places;
    /* What has been packed to bound the table, or NULL. */
    struct slice *packed;
};

void slice_sums_add(struct slice_sums *sums, const struct profile *profile, uint32_t process,
                    const struct delta_entry *entry);

/* A sealed slice with one reference. It leaves `sums` empty. */
struct slice *slice_sums_take(struct slice_sums *sums, const struct profile *profile,
                              int64_t start_ns, int64_t end_ns);
void slice_sums_free(struct slice_sums *sums);

/* The sums of those metrics over some slices, as one such slice. */
struct slice *slice_sums_of(const struct profile *profile, struct slice *const *slices,
                            size_t count, uint64_t metrics, int64_t start_ns, int64_t end_ns);
