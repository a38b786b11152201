#include "profile/model/rss.h"

#include "profile/model/model.h"
#include "profile/model/timeline.h"

/* A new high that is within this part of the peak, with less on lines, does not replace it.
 * Otherwise one more page would hide the lines whose bytes an allocator has kept. */
#define SAME_PEAK_PARTS 100

int64_t rss_unexplained(const struct rss_parts *parts)
{
    return number_add(parts->total, -number_add(number_add(parts->lines, parts->library),
                                                number_add(parts->kept, parts->shared)));
}

struct rss_parts rss_parts_of(const struct cost *sum, bool tree)
{
    const int64_t *values = sum->values;
    return (struct rss_parts){
        .total = number_add(values[METRIC_RSS], tree ? -values[METRIC_RSS_SHARED] : 0),
        .lines = values[METRIC_RESIDENT],
        .library = values[METRIC_RSS_LIBRARY],
        .kept = values[METRIC_RSS_KEPT],
        .shared = tree ? 0 : values[METRIC_RSS_SHARED],
    };
}

static void add_to_tree(struct rss_parts *tree, const struct rss_parts *parts, int64_t sign)
{
    number_grow(&tree->total, sign * number_add(parts->total, -parts->shared));
    number_grow(&tree->lines, sign * parts->lines);
    number_grow(&tree->library, sign * parts->library);
    number_grow(&tree->kept, sign * parts->kept);
}

static void grow(struct map *map, uint64_t key, int64_t amount)
{
    if (amount)
        map_set(map, key, number_add(map_get(map, key), amount));
}

static uint64_t key_of(const struct member *member, uint64_t stack)
{
    return (uint64_t)member->process.id << 32 | stack;
}

void rss_charge(struct profile *profile, struct member *member, struct delta_entry *entry)
{
    struct rss_account *account = &member->rss;
    int64_t *resident = &entry->values[METRIC_RESIDENT];
    int64_t *touched = &entry->values[METRIC_FIRST_TOUCHED];
    if (!*resident && !*touched)
        return;
    int64_t held = map_get(&account->resident, entry->stack);
    int64_t held_touched = map_get(&account->first_touched, entry->stack);
    int64_t holds = number_max(number_add(held, *resident), 0);
    *resident = holds - held;
    *touched = number_within(number_add(held_touched, *touched), 0, holds) - held_touched;
    grow(&account->resident, entry->stack, *resident);
    grow(&account->first_touched, entry->stack, *touched);
    number_grow(&account->lines, *resident);
    if (account->retired)
        return;
    grow(&profile->rss.resident_since, key_of(member, entry->stack), *resident);
    grow(&profile->rss.first_touched_since, key_of(member, entry->stack), *touched);
}

static void set_parts(struct profile *profile, struct member *member, struct rss_parts parts)
{
    struct rss_parts *former = &member->rss.parts;
    timeline_add(profile, member->process.id,
                 &(struct delta_entry){.values = {
                                           [METRIC_RSS] = parts.total - former->total,
                                           [METRIC_RSS_SHARED] = parts.shared - former->shared,
                                           [METRIC_RSS_LIBRARY] = parts.library - former->library,
                                           [METRIC_RSS_KEPT] = parts.kept - former->kept,
                                       }});
    if (!member->rss.retired) {
        add_to_tree(&profile->rss.running, former, -1);
        add_to_tree(&profile->rss.running, &parts, 1);
    }
    *former = parts;
}

static int64_t at_most(uint64_t bytes, int64_t most)
{
    return bytes > (uint64_t)most ? most : (int64_t)bytes;
}

static void restate(struct profile *profile, struct member *member)
{
    const struct record_status *status = &member->process.status;
    struct rss_parts parts = {at_most(status->rss_bytes, INT64_MAX), .lines = member->rss.lines};
    parts.shared = at_most(status->shared_bytes, parts.total);
    /* A status from before the first look at the pages cannot tell which of them a fork shares. */
    if (member->process.measured & MEASURED_RESIDENT && member->process.age_ns &&
        !status->shared_bytes && !status->library_bytes)
        parts.shared = parts.total;
    parts.library = at_most(status->library_bytes, parts.total - parts.shared);
    parts.kept = at_most(status->kept_bytes, parts.total);
    if (member->process.id == profile->rss.oldest) {
        parts.library += parts.shared;
        parts.shared = 0;
    }
    set_parts(profile, member, parts);
}

static bool is_older(const struct member *member, const struct member *other)
{
    return !other || member->born_ns < other->born_ns ||
           (member->born_ns == other->born_ns && member->process.id < other->process.id);
}

static void add_changes(struct profile *profile, struct map *changes, enum metric metric)
{
    for (size_t i = 0; i < changes->capacity; i++) {
        struct map_slot slot = changes->slots[i];
        if (!slot.value)
            continue;
        struct delta_entry entry = {.stack = (uint32_t)slot.key};
        entry.values[metric] = slot.value;
        timeline_add(profile, (uint32_t)(slot.key >> 32), &entry);
    }
    map_free(changes);
}

static void raise_peak(struct profile *profile, int64_t bytes)
{
    if (bytes <= profile->rss.peak.bytes)
        return;
    profile->rss.peak.bytes = bytes;
    profile->peaks_changed = ++profile->revision;
}

static void note_high(struct profile *profile, int64_t time_ns)
{
    struct rss_tree *tree = &profile->rss;
    const struct rss_parts *now = &tree->running, *then = &tree->peak.parts;
    int64_t margin = now->lines < then->lines ? then->total / SAME_PEAK_PARTS : 0;
    raise_peak(profile, now->total);
    tree->highest = number_max(tree->highest, now->total);
    /* The last pages of a rise are placed on their line a moment after they are counted. */
    int64_t part = tree->highest / SAME_PEAK_PARTS;
    bool explains_more = now->total >= tree->highest - part &&
                         rss_unexplained(then) - rss_unexplained(now) > part &&
                         now->lines > then->lines;
    if (now->total <= number_add(then->total, margin) && !explains_more)
        return;
    add_changes(profile, &tree->resident_since, METRIC_AT_PEAK);
    add_changes(profile, &tree->first_touched_since, METRIC_FIRST_TOUCHED_AT_PEAK);
    tree->peak.parts = *now;
    tree->peak.time_ns = time_ns;
    profile->peaks_changed = ++profile->revision;
}

void rss_follow_status(struct profile *profile, struct member *member)
{
    const struct record_status *status = &member->process.status;
    struct member *oldest = processes_find(profile, profile->rss.oldest);
    if (is_older(member, oldest)) {
        profile->rss.oldest = member->process.id;
        if (oldest)
            restate(profile, oldest);
    }
    restate(profile, member);
    if (!(profile->processes.measured & MEASURED_RESIDENT))
        return;
    note_high(profile, (int64_t)status->time_ns);
    raise_peak(profile, at_most(status->rss_peak_bytes, INT64_MAX));
    raise_peak(profile, member->rss.parts.total);
}

static void take_off(struct map *changes, const struct member *member, const struct map *held)
{
    for (size_t i = 0; i < held->capacity; i++)
        grow(changes, key_of(member, held->slots[i].key), -held->slots[i].value);
}

void rss_retire(struct profile *profile, struct member *member)
{
    struct rss_account *account = &member->rss;
    if (account->retired)
        return;
    account->retired = true;
    add_to_tree(&profile->rss.running, &account->parts, -1);
    take_off(&profile->rss.resident_since, member, &account->resident);
    take_off(&profile->rss.first_touched_since, member, &account->first_touched);
}

static void pass_on_shared_pages(struct profile *profile)
{
    struct member *heir = NULL;
    for (size_t i = 0; i < profile->processes.members.count; i++) {
        struct member *member = profile->processes.members.items[i];
        if (member->rss.parts.total && is_older(member, heir))
            heir = member;
    }
    profile->rss.oldest = heir ? heir->process.id : 0;
    if (heir)
        restate(profile, heir);
}

void rss_release(struct profile *profile, struct member *member)
{
    rss_retire(profile, member);
    set_parts(profile, member, (struct rss_parts){0});
    rss_free_account(&member->rss);
    member->rss = (struct rss_account){.retired = member->process.end_ns != 0};
    if (member->process.id == profile->rss.oldest)
        pass_on_shared_pages(profile);
}

void rss_relay_peak(struct profile *profile, struct rss_peak *former, const struct rss_peak *peak)
{
    struct rss_tree *tree = &profile->rss;
    if (!peak->bytes || memcmp(former, peak, sizeof *peak) == 0)
        return;
    tree->collectors += !former->bytes;
    add_to_tree(&tree->peak.parts, &former->parts, -1);
    add_to_tree(&tree->peak.parts, &peak->parts, 1);
    tree->peak.time_ns = number_max(tree->peak.time_ns, peak->time_ns);
    raise_peak(profile, peak->bytes);
    profile->peaks_changed = ++profile->revision;
    *former = *peak;
}

void rss_free_account(struct rss_account *account)
{
    map_free(&account->resident);
    map_free(&account->first_touched);
}

void rss_free_tree(struct rss_tree *tree)
{
    map_free(&tree->resident_since);
    map_free(&tree->first_touched_since);
}
