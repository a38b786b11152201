#include "push/tally.h"

#include <stdlib.h>

#include "profile/model/model.h"
#include "profile/model/timeline.h"

/* A process that is no longer listed counts for the first host. */
static struct host_tally *host_of(struct tally *tally, const struct profile *profile, uint32_t id)
{
    const struct process *process = profile_process(profile, id);
    if (!process && profile_process_count(profile))
        process = profile_process_at(profile, 0);
    const char *name = process ? process->host : "";
    for (size_t i = 0; i < tally->hosts.count; i++)
        if (strcmp(tally->hosts.items[i].name, name) == 0)
            return &tally->hosts.items[i];
    ARRAY_PUSH(tally->hosts, (struct host_tally){.name = alloc_text(span_of(name))});
    return &tally->hosts.items[tally->hosts.count - 1];
}

static void add_slice(struct tally *tally, const struct profile *profile, const struct slice *slice)
{
    struct span bytes = buffer_span(&slice->entries);
    for (struct slice_entry entry = {.end = bytes.data}; entry.end < bytes.data + bytes.size;) {
        entry = slice_read(entry.end);
        struct host_tally *host = entry.stack ? host_of(tally, profile, entry.process) : NULL;
        for (size_t i = 0; host && i < SAMPLE_TYPE_COUNT; i++) {
            int64_t amount = slice_sum(&entry, sample_types[i].metrics);
            if (amount)
                map_set(&host->sums[i], entry.stack,
                        number_add(map_get(&host->sums[i], entry.stack), amount));
        }
    }
}

void tally_absorb(struct tally *tally, struct profile *profile)
{
    timeline_seal(profile);
    for (struct slice *slice; (slice = history_take(&profile->history)); slice_release(slice))
        add_slice(tally, profile, slice);
}

static int compare_stacks(const void *left, const void *right)
{
    const struct stack_value *a = left, *b = right;
    return NUMBER_ORDER(a->stack, b->stack);
}

/* A store drops a sample whose value is negative, which only a level could be. */
static struct series take_positive(struct map *sums, const struct sample_type *type)
{
    struct series series = {.type = type};
    for (size_t i = 0; i < sums->capacity; i++)
        if (sums->slots[i].value > 0)
            ARRAY_PUSH(series.values,
                       (struct stack_value){(uint32_t)sums->slots[i].key, sums->slots[i].value});
    if (!type->is_level)
        map_free(sums);
    /* Neighbours then share their callers, and pack well. */
    if (series.values.count)
        qsort(series.values.items, series.values.count, sizeof *series.values.items,
              compare_stacks);
    return series;
}

size_t tally_take(struct host_tally *host, const struct profile *profile,
                  struct series series[static SAMPLE_TYPE_COUNT])
{
    unsigned measured = profile_run(profile).measured;
    size_t count = 0;
    for (size_t i = 0; i < SAMPLE_TYPE_COUNT; i++) {
        const struct sample_type *type = &sample_types[i];
        if ((type->needs & measured) != type->needs || (type->is_level && !count))
            continue;
        series[count] = take_positive(&host->sums[i], type);
        count += series[count].values.count > 0;
    }
    return count;
}

void tally_free(struct tally *tally)
{
    for (size_t i = 0; i < tally->hosts.count; i++) {
        free(tally->hosts.items[i].name);
        for (size_t type = 0; type < SAMPLE_TYPE_COUNT; type++)
            map_free(&tally->hosts.items[i].sums[type]);
    }
    free(tally->hosts.items);
}
