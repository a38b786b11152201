#include "profile/query/sums.h"

#include <stdlib.h>

#include "base/adder.h"
#include "profile/query/scan.h"

#define BATCH_SIZE 64
#define LOOK_AHEAD 32

/* Of all sealed slices. */
struct run_sums {
    /* First, so that the profile's pointer to it is one to the whole. */
    struct slice_listener listener;
    struct frame_sums own[SCOPE_COUNT], labelled;
    struct function_sums total;
};

static const struct run_sums *run_sums_of(const struct profile *profile)
{
    return (const struct run_sums *)profile->sums;
}

static size_t key_count(const struct scan *scan)
{
    return scan->by_label ? scan->profile->labels.paths.count : scan->profile->code.frames.count;
}

static void make_room(struct frame_sums *sums, size_t frames)
{
    size_t grown = sums->frames;
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        if (!sums->of_metric[metric])
            continue;
        grown = sums->frames;
        sums->of_metric[metric] =
            alloc_grow(sums->of_metric[metric], &grown, frames, sizeof(int64_t));
    }
    sums->frames = grown > frames ? grown : frames;
}

/* In a large profile every stack misses the cache, so a batch of them is fetched first. False when
 * the slice has no more entries. */
static bool add_batch(struct frame_sums *sums, struct scan *scan, struct adder *adder)
{
    struct {
        const uint32_t *key;
        const uint8_t *metrics;
    } entries[BATCH_SIZE];
    size_t count = 0;
    while (count < BATCH_SIZE && scan_next_in_slice(scan)) {
        const struct stacks *stacks = &scan->profile->stacks;
        entries[count].key = scan->by_label
                                 ? &stacks->label_paths.items[scan->entry.stack]
                                 : &stacks->all.items[scan->entry.stack].charged[scan->query.scope];
        entries[count].metrics = scan->entry.metrics;
        __builtin_prefetch(entries[count].key);
        count += scan->entry.stack != 0;
    }
    for (size_t i = 0; i < count; i++) {
        const uint8_t *at = entries[i].metrics;
        uint32_t key = *entries[i].key;
        for (uint64_t present = key ? slice_varint(&at) : 0; present & ~scan->ignored;
             present &= present - 1) {
            int64_t value = delta_unzigzag(slice_varint(&at));
            if (present & -present & scan->ignored)
                continue;
            int64_t **values = &sums->of_metric[__builtin_ctzll(present)];
            if (!*values)
                *values = alloc_zeroed(sums->frames, sizeof **values);
            adder_add(adder, *values + key, scan->sign * value);
        }
    }
    return count == BATCH_SIZE;
}

static void add_by_frame(struct frame_sums *sums, struct scan scan)
{
    make_room(sums, key_count(&scan));
    scan.ignored |= scan.by_label ? 0 : METRICS_CALLS;
    struct adder adder = {0};
    do {
        while (add_batch(sums, &scan, &adder))
            continue;
    } while (scan_next_slice(&scan));
    adder_finish(&adder);
}

static struct times times_of(const struct scan *scan)
{
    return (struct times){scan->sign * slice_sum(&scan->entry, METRICS_CPU),
                          scan->sign * slice_sum(&scan->entry, METRICS_WAIT)};
}

static void times_add(struct times *sum, struct times times)
{
    number_grow(&sum->cpu_ns, times.cpu_ns);
    number_grow(&sum->wait_ns, times.wait_ns);
}

static void credit(struct times *totals, const struct profile *profile, uint32_t stack,
                   struct times times)
{
    if (!model_stack(profile, stack)->recursive)
        times_add(&totals[model_frame(profile, stack)->function], times);
}

static void climb_from_each_entry(struct times *totals, struct scan scan)
{
    while (scan_next(&scan)) {
        struct times times = times_of(&scan);
        uint32_t stack = times.cpu_ns || times.wait_ns ? scan.entry.stack : 0;
        for (; stack; stack = model_stack(scan.profile, stack)->parent)
            credit(totals, scan.profile, stack, times);
    }
}

static void sweep_all_stacks(struct times *totals, struct scan scan)
{
    const struct profile *profile = scan.profile;
    struct times *below = alloc_zeroed(profile->stacks.all.count, sizeof *below);
    struct adder adder = {0};
    while (scan_next(&scan)) {
        struct times times = times_of(&scan);
        adder_add(&adder, &below[scan.entry.stack].cpu_ns, times.cpu_ns);
        adder_add(&adder, &below[scan.entry.stack].wait_ns, times.wait_ns);
    }
    adder_finish(&adder);
    for (uint32_t id = (uint32_t)profile->stacks.all.count - 1; id; id--) {
        if (id > LOOK_AHEAD)
            __builtin_prefetch(model_frame(profile, id - LOOK_AHEAD));
        if (!below[id].cpu_ns && !below[id].wait_ns)
            continue;
        times_add(&below[model_stack(profile, id)->parent], below[id]);
        credit(totals, profile, id, below[id]);
    }
    free(below);
}

/* An entry has about as many bytes as its stack has frames. */
static void add_by_function(struct function_sums *sums, struct scan scan)
{
    ARRAY_RESERVE(sums->times, scan.profile->code.functions.count);
    if (scan_bytes(scan) < scan.profile->stacks.all.count)
        climb_from_each_entry(sums->times.items, scan);
    else
        sweep_all_stacks(sums->times.items, scan);
}

/* True if it is quicker to start from the run's sums, when `scan` becomes their correction. */
static bool turn_into_correction(struct scan *scan)
{
    struct scan correction = *scan;
    correction.slices = SLICES_CORRECTING;
    if (!scan->profile->sums || scan_is_narrowed(scan) ||
        scan_bytes(correction) >= scan_bytes(*scan))
        return false;
    *scan = correction;
    return true;
}

static void *copy_of(const void *items, size_t count, size_t size)
{
    return items ? memcpy(alloc_resize(NULL, count, size), items, count * size) : NULL;
}

static struct frame_sums sum_pass(struct scan scan)
{
    struct frame_sums sums = {0};
    if (turn_into_correction(&scan)) {
        const struct run_sums *run = run_sums_of(scan.profile);
        sums = scan.by_label ? run->labelled : run->own[scan.query.scope];
        for (int metric = 0; metric < METRIC_COUNT; metric++)
            sums.of_metric[metric] =
                scan.ignored & METRIC_BIT(metric)
                    ? NULL
                    : copy_of(sums.of_metric[metric], sums.frames, sizeof(int64_t));
    }
    add_by_frame(&sums, scan);
    return sums;
}

struct frame_sums sums_by_frame(const struct scan *window)
{
    struct scan passes[SCAN_MAX_PASSES];
    struct frame_sums sums = {.frames = key_count(window)};
    for (size_t i = 0, count = scan_passes(window, passes); i < count; i++) {
        struct frame_sums part = sum_pass(passes[i]);
        for (int metric = 0; metric < METRIC_COUNT; metric++)
            if (part.of_metric[metric])
                sums.of_metric[metric] = part.of_metric[metric];
    }
    return sums;
}

struct frame_sums sums_of_metrics(const struct scan *window, uint64_t metrics)
{
    struct scan scan = *window;
    scan.ignored = ~metrics;
    return sum_pass(scan);
}

struct frame_sums sums_by_label_path(const struct scan *window)
{
    struct scan scan = *window;
    scan.by_label = true;
    return sums_by_frame(&scan);
}

void sums_free_frames(struct frame_sums *sums)
{
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        free(sums->of_metric[metric]);
}

struct function_sums sums_by_function(const struct scan *window)
{
    struct scan scan = *window;
    struct function_sums sums = {0};
    if (turn_into_correction(&scan)) {
        sums = run_sums_of(scan.profile)->total;
        sums.times.items = copy_of(sums.times.items, sums.times.capacity, sizeof(struct times));
    }
    add_by_function(&sums, scan);
    return sums;
}

static void add_to_run(struct run_sums *sums, struct scan scan)
{
    for (int scope = 0; scope < SCOPE_COUNT; scope++) {
        scan.query.scope = scope;
        add_by_frame(&sums->own[scope], scan);
    }
    add_by_function(&sums->total, scan);
    scan.by_label = true;
    if (profile_label_count(scan.profile))
        add_by_frame(&sums->labelled, scan);
}

static void add_sealed(struct slice_listener *listener, const struct profile *profile,
                       const struct slice *slice)
{
    add_to_run((struct run_sums *)listener, scan_one_slice(profile, slice));
}

static void release(struct slice_listener *listener)
{
    struct run_sums *sums = (struct run_sums *)listener;
    for (int scope = 0; scope < SCOPE_COUNT; scope++)
        sums_free_frames(&sums->own[scope]);
    sums_free_frames(&sums->labelled);
    free(sums->total.times.items);
    free(sums);
}

void query_keep_sums(struct profile *profile)
{
    if (profile->sums)
        return;
    struct run_sums *sums = alloc_zeroed(1, sizeof *sums);
    sums->listener = (struct slice_listener){.sealed = add_sealed, .release = release};
    add_to_run(sums, (struct scan){.profile = profile, .slices = SLICES_SEALED});
    profile->sums = &sums->listener;
}
