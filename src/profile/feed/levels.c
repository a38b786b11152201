#include "profile/feed/levels.h"

#include <stdlib.h>

/* The first two are those that the peak records. */
static const enum metric metrics[LEVEL_COUNT] = {
    METRIC_RESIDENT,    METRIC_FIRST_TOUCHED, METRIC_LIVE,     METRIC_RSS,       METRIC_RSS_SHARED,
    METRIC_RSS_LIBRARY, METRIC_RSS_KEPT,      METRIC_GPU_LIVE, METRIC_GPU_SPARE,
};

void levels_free(struct levels *levels)
{
    free(levels->all.items);
    free(levels->moved.items);
    map_free(&levels->places);
    map_free(&levels->snapshotted);
}

static struct level *find(struct levels *levels, uint32_t process, uint32_t stack)
{
    uint64_t key = (uint64_t)process << 32 | stack;
    size_t place = (size_t)map_get(&levels->places, key);
    if (!place) {
        ARRAY_PUSH(levels->all, (struct level){.process = process, .stack = stack});
        place = levels->all.count;
        map_set(&levels->places, key, (int64_t)place);
    }
    return &levels->all.items[place - 1];
}

static void mark_moved(struct levels *levels, struct level *level)
{
    if (!level->has_moved)
        ARRAY_PUSH(levels->moved, (uint32_t)(level - levels->all.items));
    level->has_moved = true;
}

static void apply(struct levels *levels, struct level *level, const struct delta_entry *entry)
{
    for (size_t i = 0; i < LEVEL_COUNT; i++) {
        number_grow(&level->applied[i], entry->values[metrics[i]]);
        number_grow(&levels->sum.values[metrics[i]], entry->values[metrics[i]]);
    }
    mark_moved(levels, level);
}

/* Those of process 0 are dropped: it stands for processes that are no part of the excerpt. */
static void state_snapshots(struct levels *levels, uint32_t process, struct delta_entry *entry)
{
    int64_t *snapshots = &entry->values[METRIC_GPU_AT_PEAK];
    if (process && (snapshots[0] || snapshots[1])) {
        struct level *level = find(levels, process, (uint32_t)entry->stack);
        for (size_t i = 0; i < COUNT_OF(level->snapshots); i++)
            number_grow(&level->stated_snapshots[i], snapshots[i]);
        map_set(&levels->snapshotted, process, 1);
    }
    snapshots[0] = snapshots[1] = 0;
}

void levels_state(struct levels *levels, uint32_t process, struct delta_entry *entry, bool applied)
{
    state_snapshots(levels, process, entry);
    int64_t *at_peak = &entry->values[METRIC_AT_PEAK], any = at_peak[0] | at_peak[1];
    for (size_t i = 0; i < LEVEL_COUNT; i++)
        any |= entry->values[metrics[i]];
    if (!any)
        return;
    struct level *level = find(levels, process, (uint32_t)entry->stack);
    for (size_t i = 0; i < LEVEL_COUNT; i++)
        number_grow(&level->stated[i], entry->values[metrics[i]]);
    for (size_t i = 0; i < COUNT_OF(level->at_peak); i++) {
        number_grow(&level->stated_at_peak[i], at_peak[i]);
        at_peak[i] = 0;
    }
    if (applied)
        apply(levels, level, entry);
}

/* Those that hold nothing are dropped, or a day of short processes would fill the table. */
void levels_restart(struct levels *levels)
{
    struct levels former = *levels;
    *levels = (struct levels){.sum = former.sum, .peak = former.peak};
    for (size_t at = 0; at < former.all.count; at++) {
        const struct level *old = &former.all.items[at];
        int64_t any = old->at_peak[0] | old->at_peak[1] | old->snapshots[0] | old->snapshots[1];
        for (size_t i = 0; i < LEVEL_COUNT; i++)
            any |= old->applied[i];
        if (!any)
            continue;
        struct level *level = find(levels, old->process, old->stack);
        memcpy(level->at_peak, old->at_peak, sizeof level->at_peak);
        memcpy(level->snapshots, old->snapshots, sizeof level->snapshots);
        memcpy(level->applied, old->applied, sizeof level->applied);
        mark_moved(levels, level);
    }
    levels_free(&former);
}

void levels_set_aside(struct levels *levels)
{
    levels->sum = (struct cost){0};
    for (size_t at = 0; at < levels->all.count; at++) {
        memset(levels->all.items[at].applied, 0, sizeof levels->all.items->applied);
        mark_moved(levels, &levels->all.items[at]);
    }
}

void levels_apply(struct levels *levels, bool to_nothing, level_visitor *visit, void *context)
{
    for (size_t at = 0; at < levels->all.count; at++) {
        struct level *level = &levels->all.items[at];
        struct delta_entry entry = {.stack = level->stack};
        int64_t any = 0;
        for (size_t i = 0; i < LEVEL_COUNT; i++)
            any |= entry.values[metrics[i]] =
                number_add(to_nothing ? 0 : level->stated[i], -level->applied[i]);
        if (!any)
            continue;
        apply(levels, level, &entry);
        visit(context, level->process, &entry);
    }
}

void levels_see_high(struct levels *levels, int64_t time_ns)
{
    struct rss_parts parts = rss_parts_of(&levels->sum, true);
    if (parts.total <= levels->peak.bytes)
        return;
    levels->peak = (struct rss_peak){parts.total, time_ns, parts};
    while (levels->moved.count) {
        struct level *level = &levels->all.items[levels->moved.items[--levels->moved.count]];
        memcpy(level->at_peak, level->applied, sizeof level->at_peak);
        level->has_moved = false;
    }
}

void levels_see_stated_peak(struct levels *levels, const struct rss_peak *peak)
{
    if (!peak->bytes || peak->bytes < levels->peak.bytes)
        return;
    levels->peak = *peak;
    for (size_t at = 0; at < levels->all.count; at++) {
        struct level *level = &levels->all.items[at];
        memcpy(level->at_peak, level->stated_at_peak, sizeof level->at_peak);
        mark_moved(levels, level);
    }
}

void levels_keep_snapshots(struct levels *levels)
{
    for (size_t at = 0; at < levels->all.count; at++) {
        struct level *level = &levels->all.items[at];
        if (map_get(&levels->snapshotted, level->process))
            memcpy(level->snapshots, level->stated_snapshots, sizeof level->snapshots);
    }
}

void levels_visit_peak(const struct levels *levels, level_visitor *visit, void *context)
{
    for (size_t at = 0; at < levels->all.count; at++) {
        const struct level *level = &levels->all.items[at];
        struct delta_entry entry = {.stack = level->stack};
        memcpy(&entry.values[METRIC_AT_PEAK], level->at_peak, sizeof level->at_peak);
        memcpy(&entry.values[METRIC_GPU_AT_PEAK], level->snapshots, sizeof level->snapshots);
        visit(context, level->process, &entry);
    }
}
