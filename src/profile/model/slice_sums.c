#include "profile/model/slice_sums.h"

#include <stdlib.h>

/* About 20 MB. */
#define MAX_ENTRIES 65536

static void pack(struct slice_sums *sums, const struct profile *profile)
{
    struct slice open = {0};
    for (size_t i = 0; i < sums->all.count; i++)
        slice_append(&open, sums->all.items[i].process, &sums->all.items[i].sum);
    struct slice *sealed = slice_seal(profile, &open), *earlier = sums->packed;
    buffer_free(&open.entries);
    sums->packed = earlier ? slice_merge(profile, earlier, sealed, FOLDING_NONE) : sealed;
    if (earlier) {
        slice_release(earlier);
        slice_release(sealed);
    }
    sums->all.count = 0;
    map_free(&sums->owners);
    map_free(&sums->places);
}

void slice_sums_add(struct slice_sums *sums, const struct profile *profile, uint32_t process,
                    const struct delta_entry *entry)
{
    if (sums->all.count == MAX_ENTRIES)
        pack(sums, profile);
    uint64_t owner = (uint64_t)process << 32 | entry->thread;
    int64_t number = map_get(&sums->owners, owner);
    if (!number) {
        number = (int64_t)sums->owners.count + 1;
        map_set(&sums->owners, owner, number);
    }
    uint64_t key = (uint64_t)number << 32 | entry->stack;
    int64_t place = map_get(&sums->places, key);
    if (!place || !sums->all.items) {
        ARRAY_PUSH(sums->all, (struct summed_entry){process, *entry});
        map_set(&sums->places, key, (int64_t)sums->all.count);
        return;
    }
    int64_t *values = sums->all.items[place - 1].sum.values;
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (entry->values[metric])
            number_grow(&values[metric], entry->values[metric]);
}

struct slice *slice_sums_take(struct slice_sums *sums, const struct profile *profile,
                              int64_t start_ns, int64_t end_ns)
{
    pack(sums, profile);
    struct slice *slice = sums->packed;
    sums->packed = NULL;
    slice->start_ns = start_ns;
    slice->end_ns = end_ns;
    return slice;
}

void slice_sums_free(struct slice_sums *sums)
{
    free(sums->all.items);
    map_free(&sums->owners);
    map_free(&sums->places);
    slice_release(sums->packed);
}

struct slice *slice_sums_of(const struct profile *profile, struct slice *const *slices,
                            size_t count, uint64_t metrics, int64_t start_ns, int64_t end_ns)
{
    struct slice_sums sums = {0};
    for (size_t i = 0; i < count; i++) {
        struct span bytes = buffer_span(&slices[i]->entries);
        for (struct slice_entry entry = {.end = bytes.data}; entry.end < bytes.data + bytes.size;) {
            entry = slice_read(entry.end);
            if (!slice_has_any(&entry, metrics))
                continue;
            struct delta_entry wanted = {.stack = entry.stack};
            slice_add_entry(&entry, wanted.values);
            for (int metric = 0; metric < METRIC_COUNT; metric++)
                wanted.values[metric] *= (int64_t)(metrics >> metric & 1);
            slice_sums_add(&sums, profile, entry.process, &wanted);
        }
    }
    struct slice *slice = slice_sums_take(&sums, profile, start_ns, end_ns);
    slice_sums_free(&sums);
    return slice;
}
