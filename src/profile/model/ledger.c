#include "profile/model/ledger.h"

#include <assert.h>
#include <stdlib.h>

#include "profile/model/model.h"
#include "profile/model/timeline.h"

#define MAX_BATCH_MOVES (1U << 18)

static void add_entry(struct profile *profile, uint32_t process, struct delta_entry *entry)
{
    assert(entry->stack < profile->stacks.all.count);
    int64_t change = entry->values[METRIC_LIVE];
    struct line *lines = profile->code.lines.items;
    for (int scope = 0; change && scope < SCOPE_COUNT; scope++) {
        uint32_t line = model_charged_line(profile, (uint32_t)entry->stack, scope);
        if (line)
            number_grow(&lines[line].held[scope], change);
        number_grow(&lines[0].held[scope], change);
    }
    entry->values[METRIC_LIVE_RISE] = entry->values[METRIC_LIVE_AT_PEAK] = 0;
    timeline_add(profile, process, entry);
}

void ledger_charge(struct profile *profile, struct member *member, struct delta_entry *entry,
                   struct ledger_batch *batch)
{
    int64_t *values = entry->values;
    if (values[METRIC_LIVE] || values[METRIC_LIVE_RISE] || values[METRIC_LIVE_AT_PEAK] ||
        values[METRIC_BLOCKS_FREED]) {
        if (batch->moves.count == MAX_BATCH_MOVES)
            ledger_settle(profile, batch);
        int64_t held = map_get(&member->live, entry->stack);
        assert(held >= 0);
        values[METRIC_LIVE] = number_max(values[METRIC_LIVE], -held);
        map_set(&member->live, entry->stack, number_add(held, values[METRIC_LIVE]));
        bool freed = values[METRIC_BLOCKS_FREED] ||
                     values[METRIC_LIVE] < values[METRIC_LIVE_RISE] || values[METRIC_LIVE] < 0 ||
                     values[METRIC_LIVE_AT_PEAK] < 0;
        ARRAY_PUSH(batch->moves, (struct ledger_move){
                                     .stack = (uint32_t)entry->stack,
                                     .change = values[METRIC_LIVE],
                                     .at_peak = values[METRIC_LIVE_AT_PEAK],
                                     .dip = freed ? held : 0,
                                     .rise = number_max(values[METRIC_LIVE_RISE], 0),
                                 });
    }
    add_entry(profile, member->process.id, entry);
}

void ledger_relay(struct profile *profile, uint32_t process, struct delta_entry *entry,
                  struct ledger_batch *batch)
{
    batch->relayed |= entry->values[METRIC_LIVE] != 0;
    add_entry(profile, process, entry);
}

void ledger_raise_peak(struct profile *profile, enum scope scope, uint32_t line_id, int64_t bytes)
{
    struct line *line = &profile->code.lines.items[line_id];
    if (bytes <= line->peak[scope])
        return;
    if (!line->peak_changed && line_id)
        ARRAY_PUSH(profile->peaked_lines, line_id);
    line->peak[scope] = bytes;
    profile->peaks_changed = line->peak_changed = ++profile->revision;
}

static int compare_moves(const void *left, const void *right)
{
    const struct ledger_move *a = left, *b = right;
    return a->key != b->key ? NUMBER_ORDER(a->key, b->key) : NUMBER_ORDER(a->stack, b->stack);
}

/* A line stood at least as high as it did at the end, at the process's peak, and when one of its
 * stacks was at its highest while the others were as low as they can have been. */
static void settle_line(struct profile *profile, enum scope scope, uint32_t line_id,
                        const struct ledger_move *moves, size_t count)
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
    int64_t held = profile->code.lines.items[line_id].held[scope];
    int64_t start = number_add(held, -change);
    int64_t highest = number_add(number_max(number_add(start, -dip), 0), top);
    highest = number_max(highest, number_add(start, at_peak));
    ledger_raise_peak(profile, scope, line_id, number_max(highest, held));
}

static void settle_scope(struct profile *profile, enum scope scope, struct ledger_move *moves,
                         size_t count)
{
    for (size_t i = 0; i < count; i++)
        moves[i].key = model_charged_line(profile, moves[i].stack, scope);
    qsort(moves, count, sizeof *moves, compare_moves);
    for (size_t first = 0, next = 0; first < count; first = next) {
        while (next < count && moves[next].key == moves[first].key)
            next++;
        settle_line(profile, scope, moves[first].key, moves + first, next - first);
    }
    settle_line(profile, scope, 0, moves, count);
}

void ledger_settle(struct profile *profile, struct ledger_batch *batch)
{
    for (int scope = 0; scope < SCOPE_COUNT; scope++) {
        if (batch->moves.count)
            settle_scope(profile, scope, batch->moves.items, batch->moves.count);
        for (uint32_t id = 0; batch->relayed && id < profile->code.lines.count; id++)
            ledger_raise_peak(profile, scope, id, profile->code.lines.items[id].held[scope]);
    }
    batch->moves.count = 0;
    batch->relayed = false;
}

void ledger_release(struct profile *profile, struct member *member)
{
    if (member->live.count || member->rss_bytes)
        timeline_enter(profile, profile->now_ns, profile->now_ns, false);
    for (size_t i = 0; i < member->live.capacity; i++) {
        struct map_slot slot = member->live.slots[i];
        if (slot.value)
            add_entry(profile, member->process.id,
                      &(struct delta_entry){.stack = slot.key, .values[METRIC_LIVE] = -slot.value});
    }
    timeline_add(profile, member->process.id,
                 &(struct delta_entry){.values[METRIC_RSS] = -member->rss_bytes});
    map_free(&member->live);
    member->rss_bytes = 0;
    member->lingering = false;
}
