#include "profile/model/memory_series.h"

#include <math.h>
#include <stdlib.h>

#include "profile/model/model.h"

#define MAX_LINES 512
/* A leak stands higher than ever before, so it has grown in any last part of a process's life. */
#define LATE_DIVISOR 3

/* What one slice adds. */
struct memory_step {
    struct growth_point allocated;
    double resident, samples, unhooked, occupied;
};

static const struct slice *slice_at(const struct profile *profile, size_t index)
{
    size_t count = profile->history.slices.count;
    return index < count    ? profile->history.slices.items[index]
           : index == count ? &profile->open
                            : NULL;
}

static uint64_t key_of(uint32_t process, uint32_t line_id)
{
    return (uint64_t)process << 32 | line_id;
}

static int64_t end_of(const struct profile *profile, const struct process *process)
{
    return process->end_ns ? process->end_ns : profile->now_ns;
}

/* 0 for what imports hold, which is no leak however slowly it comes. */
static uint32_t line_of(const struct series_set *set, const struct slice_entry *entry)
{
    return model_stack(set->profile, entry->stack)->importing
               ? 0
               : model_charged_line(set->profile, entry->stack, set->scope);
}

static void add_growth(const struct series_set *set, const struct slice *slice,
                       const struct map *processes, struct map *growth)
{
    struct span bytes = buffer_span(&slice->entries);
    struct slice_entry entry = {.end = bytes.data};
    while (entry.end < bytes.data + bytes.size) {
        entry = slice_read(entry.end);
        int64_t change =
            slice_sum(&entry, set->on_gpu ? METRIC_BIT(METRIC_GPU_LIVE) : METRICS_HELD);
        if (!change || !map_get(processes, entry.process) || !line_of(set, &entry))
            continue;
        const struct process *process = profile_process(set->profile, entry.process);
        int64_t end_ns = end_of(set->profile, process);
        bool is_release = process->end_ns && slice->end_ns >= end_ns && change < 0;
        uint64_t key = key_of(entry.process, line_of(set, &entry));
        if (slice->end_ns > end_ns - (end_ns - process->start_ns) / LATE_DIVISOR && !is_release)
            map_set(growth, key, number_add(map_get(growth, key), change));
    }
}

static int compare_growth(const void *left, const void *right)
{
    const struct series_subject *a = left, *b = right;
    return NUMBER_ORDER(b->growth, a->growth);
}

static int compare_lines(const void *left, const void *right)
{
    const struct series_subject *a = left, *b = right;
    return a->line_id != b->line_id ? NUMBER_ORDER(a->line_id, b->line_id)
                                    : NUMBER_ORDER(a->process, b->process);
}

static void choose_subjects(struct series_set *set, const struct map *processes)
{
    struct map growth = {0}, chosen = {0};
    const struct slice *slice;
    for (size_t i = 0; (slice = slice_at(set->profile, i)); i++)
        add_growth(set, slice, processes, &growth);
    const struct leak_log *log = &set->profile->leak_logs[set->scope];
    for (size_t i = 0; i < log->all.count; i++) {
        const struct logged_leak *leak = &log->all.items[i];
        if (leak->leak.on_gpu == set->on_gpu && map_get(processes, leak->process))
            map_set(&growth, key_of(leak->process, leak->leak.line_id), INT64_MAX);
    }
    for (size_t i = 0; i < growth.capacity; i++) {
        struct map_slot slot = growth.slots[i];
        if (slot.value > 0)
            ARRAY_PUSH(set->subjects, (struct series_subject){.process = (uint32_t)(slot.key >> 32),
                                                              .line_id = (uint32_t)slot.key,
                                                              .growth = slot.value});
    }
    if (set->subjects.count > MAX_LINES) {
        qsort(set->subjects.items, set->subjects.count, sizeof *set->subjects.items,
              compare_growth);
        set->subjects.count = MAX_LINES;
    }
    for (size_t i = set->subjects.count; i--;) {
        uint32_t process = set->subjects.items[i].process;
        if (!map_get(&chosen, process))
            ARRAY_PUSH(set->subjects, (struct series_subject){.process = process});
        map_set(&chosen, process, 1);
    }
    map_free(&growth);
    map_free(&chosen);
}

static void add_cost(const struct series_set *set, struct memory_step *step,
                     const struct cost *cost)
{
    growth_add_cost(&step->allocated, cost, set->on_gpu);
    step->resident += set->on_gpu ? 0 : (double)cost->values[METRIC_RESIDENT];
    step->samples += (double)cost->values[METRIC_SAMPLES];
}

static void add_slice(struct series_set *set, const struct map *places, size_t index)
{
    struct span bytes = buffer_span(&slice_at(set->profile, index)->entries);
    struct slice_entry entry = {.end = bytes.data};
    struct map thread_times = {0};
    while (entry.end < bytes.data + bytes.size) {
        entry = slice_read(entry.end);
        int64_t whole = map_get(places, key_of(entry.process, 0));
        if (!whole)
            continue;
        uint32_t line_id = line_of(set, &entry);
        int64_t own = line_id ? map_get(places, key_of(entry.process, line_id)) : 0;
        if (!own && !slice_sum(&entry, METRICS_HELD | METRIC_BIT(METRIC_RSS)))
            continue;
        struct cost cost = {0};
        slice_add_entry(&entry, cost.values);
        struct memory_step *sum = &set->subjects.items[whole - 1].steps[index];
        sum->unhooked += (double)cost.values[METRIC_RSS] - (double)cost.values[METRIC_LIVE];
        if (line_id)
            add_cost(set, sum, &cost);
        if (!own)
            continue;
        struct memory_step *step = &set->subjects.items[own - 1].steps[index];
        add_cost(set, step, &cost);
        uint64_t key = key_of((uint32_t)own, entry.thread);
        int64_t ns =
            number_add(map_get(&thread_times, key), slice_sum(&entry, METRICS_CPU | METRICS_WAIT));
        map_set(&thread_times, key, ns);
        /* That one stands for many threads. */
        if (entry.thread != THREAD_SHORT_LIVED)
            step->occupied = fmax(step->occupied, (double)ns);
    }
    map_free(&thread_times);
}

struct series_set series_set_gather(const struct profile *profile, enum scope scope, bool on_gpu,
                                    const struct map *processes)
{
    struct series_set set = {.profile = profile, .scope = scope, .on_gpu = on_gpu};
    choose_subjects(&set, processes);
    if (!set.subjects.count)
        return set;
    qsort(set.subjects.items, set.subjects.count, sizeof *set.subjects.items, compare_lines);
    struct map places = {0};
    for (size_t i = 0; i < set.subjects.count; i++) {
        struct series_subject *subject = &set.subjects.items[i];
        subject->steps = alloc_zeroed(profile->history.slices.count + 1, sizeof *subject->steps);
        map_set(&places, key_of(subject->process, subject->line_id), (int64_t)i + 1);
    }
    for (size_t i = 0; slice_at(profile, i); i++)
        add_slice(&set, &places, i);
    map_free(&places);
    return set;
}

void series_set_free(struct series_set *set)
{
    for (size_t i = 0; i < set->subjects.count; i++)
        free(set->subjects.items[i].steps);
    free(set->subjects.items);
}

/* A release is mixed with the last frees. It counts no blocks, so the blocks tell them apart. */
static void undo_release(struct memory_step *step, const struct growth_point *before)
{
    double blocks = before->born - before->freed;
    struct growth_point *change = &step->allocated;
    if (change->bytes < 0)
        change->bytes = fmax(change->bytes, before->bytes * fmin(change->born - change->freed, 0) /
                                                fmax(blocks, 1));
    step->resident = fmax(step->resident, 0);
    step->unhooked = fmax(step->unhooked, 0);
}

static void add_step(struct memory_series *series, struct memory_step step, bool is_released)
{
    size_t last = series->count - 1;
    if (is_released)
        undo_release(&step, &series->allocated[last]);
    series->allocated[last].bytes += step.allocated.bytes;
    series->allocated[last].born += step.allocated.born;
    series->allocated[last].freed += step.allocated.freed;
    series->resident[last].bytes += step.resident;
    series->samples[last] += step.samples;
    series->occupied[last] += step.occupied;
    series->unhooked[last].bytes += step.unhooked;
}

void series_set_read(const struct series_set *set, const struct series_subject *subjects,
                     size_t count, struct memory_series *series)
{
    const struct member *member = processes_find(set->profile, subjects->process);
    const struct process *process = &member->process;
    int64_t end_ns = end_of(set->profile, process);
    series->count = 1;
    series->times_ns[0] = process->start_ns;
    series->allocated[0] = series->resident[0] = series->unhooked[0] = (struct growth_point){0};
    series->samples[0] = series->occupied[0] = 0;
    const struct slice *slice;
    for (size_t i = 0; (slice = slice_at(set->profile, i)); i++) {
        size_t last = series->count - 1;
        int64_t time_ns = number_min(slice->end_ns, end_ns);
        if (time_ns > series->times_ns[last]) {
            series->times_ns[last + 1] = time_ns;
            series->allocated[last + 1] = series->allocated[last];
            series->resident[last + 1] = series->resident[last];
            series->samples[last + 1] = series->samples[last];
            series->occupied[last + 1] = series->occupied[last];
            series->unhooked[last + 1] = series->unhooked[last];
            series->count++;
        }
        for (size_t j = 0; j < count; j++)
            add_step(series, subjects[j].steps[i],
                     process->end_ns && !member->lingering && time_ns == end_ns);
    }
}

size_t memory_series_at(const struct memory_series *series, int64_t time_ns)
{
    size_t at = series->count - 1;
    while (at && series->times_ns[at] > time_ns)
        at--;
    return at;
}
