#include "profile/model/ledger.h"

#include <assert.h>
#include <stdlib.h>

#include "profile/model/model.h"
#include "profile/model/timeline.h"

#define MAX_BATCH_MOVES (1U << 18)

static int64_t *held_by(struct profile *profile, enum ledger_kind kind, enum scope scope,
                        uint32_t line_id)
{
    return &profile->code.lines.items[line_id].held[kind][scope];
}

static void hold(struct profile *profile, struct delta_entry *entry)
{
    assert(entry->stack < profile->stacks.all.count);
    for (int kind = 0; kind < LEDGER_KIND_COUNT; kind++) {
        int64_t change = entry->values[ledger_metric(kind)];
        for (int scope = 0; change && scope < SCOPE_COUNT; scope++) {
            uint32_t line = model_charged_line(profile, (uint32_t)entry->stack, scope);
            if (line)
                number_grow(held_by(profile, kind, scope, line), change);
            number_grow(held_by(profile, kind, scope, 0), change);
        }
    }
    entry->values[METRIC_LIVE_RISE] = entry->values[METRIC_LIVE_AT_PEAK] = 0;
    entry->values[METRIC_GPU_LIVE_RISE] = entry->values[METRIC_GPU_LIVE_AT_PEAK] = 0;
    entry->values[METRIC_RESIDENT_RISE] = 0;
}

static void add_entry(struct profile *profile, uint32_t process, struct delta_entry *entry)
{
    hold(profile, entry);
    timeline_add(profile, process, entry);
}

/* `live` has the process's bytes of that kind, by stack. */
static void charge_blocks(enum ledger_kind kind, struct map *live, struct delta_entry *entry,
                          struct ledger_batch *batch)
{
    int64_t *change = &entry->values[ledger_metric(kind)];
    int64_t rise = entry->values[ledger_metric_like(kind, METRIC_LIVE_RISE)];
    int64_t at_peak = entry->values[ledger_metric_like(kind, METRIC_LIVE_AT_PEAK)];
    int64_t frees = entry->values[ledger_metric_like(kind, METRIC_BLOCKS_FREED)];
    if (!*change && !rise && !at_peak && !frees)
        return;
    int64_t held = map_get(live, entry->stack);
    assert(held >= 0);
    *change = number_max(*change, -held);
    map_set(live, entry->stack, number_add(held, *change));
    bool freed = frees || *change < rise || *change < 0 || at_peak < 0;
    ARRAY_PUSH(batch->moves[kind], (struct ledger_move){
                                       .stack = (uint32_t)entry->stack,
                                       .change = *change,
                                       .at_peak = number_max(at_peak, -held),
                                       .dip = freed ? held : 0,
                                       .rise = number_max(rise, 0),
                                   });
}

static void charge_resident(struct profile *profile, struct member *member,
                            struct delta_entry *entry, struct ledger_batch *batch)
{
    const int64_t *values = entry->values;
    if (!values[METRIC_RESIDENT] && !values[METRIC_RESIDENT_RISE] && !values[METRIC_FIRST_TOUCHED])
        return;
    int64_t held = map_get(&member->rss.resident, entry->stack);
    rss_charge(profile, member, entry);
    bool freed = values[METRIC_RESIDENT] < values[METRIC_RESIDENT_RISE];
    ARRAY_PUSH(batch->moves[LEDGER_RESIDENT], (struct ledger_move){
                                                  .stack = (uint32_t)entry->stack,
                                                  .change = values[METRIC_RESIDENT],
                                                  .dip = freed ? held : 0,
                                                  .rise = values[METRIC_RESIDENT_RISE],
                                              });
}

void ledger_charge(struct profile *profile, struct member *member, struct delta_entry *entry,
                   struct ledger_batch *batch)
{
    size_t gpu_moves = batch->moves[LEDGER_GPU].count;
    if (batch->moves[LEDGER_LIVE].count + batch->moves[LEDGER_RESIDENT].count + gpu_moves >=
            MAX_BATCH_MOVES ||
        (gpu_moves && batch->gpu_process != member->process.id))
        ledger_settle(profile, batch);
    batch->gpu_process = member->process.id;
    /* These are the collector's to say. */
    entry->values[METRIC_RSS] = 0;
    for (int metric = METRIC_AT_PEAK; metric <= METRIC_RSS_KEPT; metric++)
        entry->values[metric] = 0;
    for (int metric = METRIC_GPU_AT_PEAK; metric <= METRIC_GPU_SPARE; metric++)
        entry->values[metric] = 0;
    charge_blocks(LEDGER_LIVE, &member->live, entry, batch);
    charge_blocks(LEDGER_GPU, &member->gpu_memory.live, entry, batch);
    number_grow(&member->gpu_memory.held, entry->values[METRIC_GPU_LIVE]);
    charge_resident(profile, member, entry, batch);
    add_entry(profile, member->process.id, entry);
}

void ledger_follow(struct profile *profile, struct delta_entry *entry, struct ledger_batch *batch)
{
    hold(profile, entry);
    for (int kind = 0; batch && kind < LEDGER_KIND_COUNT; kind++)
        if (entry->values[ledger_metric(kind)] > 0)
            ARRAY_PUSH(batch->risen[kind], (uint32_t)entry->stack);
}

void ledger_relay(struct profile *profile, uint32_t process, struct delta_entry *entry,
                  struct ledger_batch *batch)
{
    ledger_follow(profile, entry, batch);
    timeline_add(profile, process, entry);
}

void ledger_raise_peak(struct profile *profile, enum ledger_kind kind, enum scope scope,
                       uint32_t line_id, int64_t bytes)
{
    struct line *line = &profile->code.lines.items[line_id];
    int64_t *peak = &line->peak[kind][scope];
    if (bytes <= *peak)
        return;
    if (!line->peak_changed && line_id)
        ARRAY_PUSH(profile->peaked_lines, line_id);
    *peak = bytes;
    profile->peaks_changed = line->peak_changed = ++profile->revision;
}

static int compare_moves(const void *left, const void *right)
{
    const struct ledger_move *a = left, *b = right;
    return a->key != b->key ? NUMBER_ORDER(a->key, b->key) : NUMBER_ORDER(a->stack, b->stack);
}

/* A line stood at least as high as it did at the end, at the process's peak, and when one of its
 * stacks was at its highest while the others were as low as they can have been. */
static void settle_line(struct profile *profile, enum ledger_kind kind, enum scope scope,
                        uint32_t line_id, const struct ledger_move *moves, size_t count)
{
    int64_t change = 0, at_peak = 0, dip = 0, top = 0;
    for (size_t i = 0; i < count; i++) {
        /* Several of the agent's stacks can be one here, and then share what they held. */
        bool shared = (i && moves[i - 1].stack == moves[i].stack) ||
                      (i + 1 < count && moves[i + 1].stack == moves[i].stack);
        number_grow(&change, moves[i].change);
        number_grow(&at_peak, moves[i].at_peak);
        number_grow(&dip, moves[i].dip);
        top = number_max(top, number_add(moves[i].rise, shared ? 0 : moves[i].dip));
    }
    int64_t held = *held_by(profile, kind, scope, line_id);
    int64_t start = number_add(held, -change);
    int64_t highest = number_add(number_max(number_add(start, -dip), 0), top);
    highest = number_max(highest, number_add(start, at_peak));
    ledger_raise_peak(profile, kind, scope, line_id, number_max(highest, held));
}

static void settle_scope(struct profile *profile, enum ledger_kind kind, enum scope scope,
                         struct ledger_move *moves, size_t count)
{
    for (size_t i = 0; i < count; i++)
        moves[i].key = model_charged_line(profile, moves[i].stack, scope);
    qsort(moves, count, sizeof *moves, compare_moves);
    for (size_t first = 0, next = 0; first < count; first = next) {
        while (next < count && moves[next].key == moves[first].key)
            next++;
        settle_line(profile, kind, scope, moves[first].key, moves + first, next - first);
    }
    settle_line(profile, kind, scope, 0, moves, count);
}

static void settle_risen(struct profile *profile, enum ledger_kind kind, enum scope scope,
                         const struct ledger_batch *batch)
{
    for (size_t i = 0; i < batch->risen[kind].count; i++) {
        uint32_t line = model_charged_line(profile, batch->risen[kind].items[i], scope);
        ledger_raise_peak(profile, kind, scope, line, *held_by(profile, kind, scope, line));
    }
    if (batch->risen[kind].count)
        ledger_raise_peak(profile, kind, scope, 0, *held_by(profile, kind, scope, 0));
}

void ledger_settle(struct profile *profile, struct ledger_batch *batch)
{
    struct member *member =
        batch->moves[LEDGER_GPU].count ? processes_find(profile, batch->gpu_process) : NULL;
    if (member)
        gpu_memory_settle(profile, member, batch->moves[LEDGER_GPU].items,
                          batch->moves[LEDGER_GPU].count);
    for (int kind = 0; kind < LEDGER_KIND_COUNT; kind++) {
        for (int scope = 0; scope < SCOPE_COUNT; scope++) {
            if (batch->moves[kind].count)
                settle_scope(profile, kind, scope, batch->moves[kind].items,
                             batch->moves[kind].count);
            settle_risen(profile, kind, scope, batch);
        }
        batch->moves[kind].count = batch->risen[kind].count = 0;
    }
}

void ledger_free_batch(struct ledger_batch *batch)
{
    for (int kind = 0; kind < LEDGER_KIND_COUNT; kind++) {
        free(batch->moves[kind].items);
        free(batch->risen[kind].items);
    }
}

bool ledger_holds_memory(const struct member *member)
{
    return member->live.count || member->rss.resident.count || member->rss.parts.total ||
           member->gpu_memory.live.count || member->gpu_memory.spare;
}

static void release_stacks(struct profile *profile, const struct member *member,
                           const struct map *held, enum metric metric)
{
    for (size_t i = 0; i < held->capacity; i++) {
        if (!held->slots[i].value)
            continue;
        struct delta_entry entry = {.stack = held->slots[i].key};
        entry.values[metric] = -held->slots[i].value;
        add_entry(profile, member->process.id, &entry);
    }
}

void ledger_release(struct profile *profile, struct member *member)
{
    if (ledger_holds_memory(member))
        timeline_enter(profile, profile->now_ns, profile->now_ns, false);
    release_stacks(profile, member, &member->live, METRIC_LIVE);
    release_stacks(profile, member, &member->rss.resident, METRIC_RESIDENT);
    release_stacks(profile, member, &member->rss.first_touched, METRIC_FIRST_TOUCHED);
    release_stacks(profile, member, &member->gpu_memory.live, METRIC_GPU_LIVE);
    rss_release(profile, member);
    gpu_memory_set_spare(profile, member, 0);
    map_free(&member->live);
    map_free(&member->gpu_memory.live);
    member->gpu_memory.held = 0;
    member->lingering = false;
}
