#include "profile/query/leaks.h"

#include <stdlib.h>

#include "profile/query/growth.h"
#include "profile/query/scan.h"

#define LEAST_HELD_BYTES (128 << 10)
#define MAX_CANDIDATES 512
/* Findings are reused for this share of the run, within these bounds. */
#define REUSE_DIVISOR 200
#define LEAST_REUSE_NS (400 * NS_PER_MS)
#define MOST_REUSE_NS (5 * NS_PER_S)
/* A child that ends this near the end of the run was shut down with it. */
#define SHUTDOWN_NS (10 * NS_PER_S)

struct candidate {
    uint32_t line_id;
    int64_t held;
};

struct candidates {
    ARRAY(struct candidate) all;
};

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->held != b->held ? NUMBER_ORDER(b->held, a->held)
                              : NUMBER_ORDER(a->line_id, b->line_id);
}

static bool has_ended(const struct profile *profile)
{
    return !profile->processes.live || profile->exit_ns;
}

static struct candidates find_candidates(const struct profile *profile, enum scope scope)
{
    struct candidates found = {0};
    bool had_workers = has_ended(profile) && profile->processes.last_id > 1;
    for (uint32_t id = 1; id < profile->code.lines.count; id++) {
        int64_t held = had_workers ? model_peak(profile, id, scope)
                                   : profile->code.lines.items[id].held[scope];
        if (held >= LEAST_HELD_BYTES)
            ARRAY_PUSH(found.all, (struct candidate){id, held});
    }
    if (found.all.count > MAX_CANDIDATES) {
        qsort(found.all.items, found.all.count, sizeof(struct candidate), compare_candidates);
        found.all.count = MAX_CANDIDATES;
    }
    return found;
}

struct series_set {
    /* Each candidate has `room` points, of which `count` are used. */
    struct growth_point *points;
    int64_t *times_ns;
    size_t room, count;
    /* By candidate: how many points precede the exit of a worker that held its bytes; or 0. */
    size_t *before_shutdown;
    int64_t shutdown_ns;
};

static bool is_shut_down(const struct series_set *set, const struct scan *scan)
{
    if (scan->slice->end_ns < set->shutdown_ns)
        return false;
    const struct process *process = profile_process(scan->profile, scan->entry.process);
    return process && process->end_ns >= set->shutdown_ns && process->end_ns <= scan->slice->end_ns;
}

static void add_slice(struct series_set *set, struct scan *scan, const uint32_t *places)
{
    while (scan_next_in_slice(scan)) {
        uint32_t stack = scan->entry.stack;
        if (scan->entry.thread || model_stack(scan->profile, stack)->importing)
            continue;
        uint32_t place = places[model_charged_line(scan->profile, stack, scan->query.scope)];
        if (!place)
            continue;
        struct cost cost = {0};
        slice_add_entry(&scan->entry, cost.values);
        struct growth_point *point = &set->points[(place - 1) * set->room + set->count];
        point->bytes += (double)cost.values[METRIC_LIVE];
        point->born += (double)cost.values[METRIC_BLOCKS_BORN];
        point->freed += (double)cost.values[METRIC_BLOCKS_FREED];
        if (cost.values[METRIC_LIVE] < 0 && !set->before_shutdown[place - 1] &&
            is_shut_down(set, scan))
            set->before_shutdown[place - 1] = set->count;
    }
}

/* A shell script may go on after its last Python, and that quiet says nothing of a leak. */
static int64_t last_moment(const struct profile *profile)
{
    if (profile->processes.live)
        return profile->now_ns;
    int64_t last_ns = 0;
    for (size_t i = 0; i < profile_process_count(profile); i++)
        last_ns = number_max(last_ns, profile_process_at(profile, i)->end_ns);
    return last_ns;
}

static struct series_set gather(const struct profile *profile, enum scope scope,
                                const struct candidates *candidates)
{
    size_t lines = candidates->all.count, room = profile->history.slices.count + 2;
    int64_t last_ns = last_moment(profile);
    struct series_set set = {
        .points = alloc_zeroed(lines * room, sizeof *set.points),
        .times_ns = alloc_zeroed(room, sizeof *set.times_ns),
        .room = room,
        .count = 1,
        .before_shutdown = alloc_zeroed(lines, sizeof *set.before_shutdown),
        .shutdown_ns = has_ended(profile) ? last_ns - SHUTDOWN_NS : INT64_MAX,
    };
    uint32_t *places = alloc_zeroed(profile->code.lines.count, sizeof *places);
    for (size_t i = 0; i < lines; i++)
        places[candidates->all.items[i].line_id] = (uint32_t)i + 1;
    set.times_ns[0] = profile->start_ns;
    struct scan scan = scan_start(profile, &(struct query){.scope = scope});
    for (; lines && scan_next_slice(&scan); set.count++) {
        /* An instant joins the point before it, as it will in the history once it is sealed. */
        if (scan.slice->start_ns == scan.slice->end_ns && set.count > 1) {
            set.count--;
        } else {
            set.times_ns[set.count] =
                number_max(number_min(scan.slice->end_ns, last_ns), set.times_ns[set.count - 1]);
            for (size_t i = 0; i < lines; i++)
                set.points[i * room + set.count] = set.points[i * room + set.count - 1];
        }
        add_slice(&set, &scan, places);
    }
    free(places);
    return set;
}

/* A server stops its workers before itself. Their bytes go with them, but were never freed. */
static struct leak judge(const struct series_set *set, size_t index, bool ended)
{
    const struct growth_point *points = &set->points[index * set->room];
    struct leak leak = growth_judge(points, set->times_ns, set->count, ended);
    size_t count = set->before_shutdown[index];
    if (!count)
        return leak;
    struct growth_point then = points[count - 1], last = points[set->count - 1];
    if (last.born - last.freed < (then.born - then.freed) / 2)
        return leak;
    struct leak earlier = growth_judge(points, set->times_ns, count, true);
    return earlier.likelihood > leak.likelihood ? earlier : leak;
}

static bool is_fresh(const struct profile *profile, const struct leak_findings *findings)
{
    if (findings->fixed || findings->revision == profile->revision)
        return true;
    int64_t reuse_ns = (profile->now_ns - profile->start_ns) / REUSE_DIVISOR;
    reuse_ns = number_within(reuse_ns, LEAST_REUSE_NS, MOST_REUSE_NS);
    return findings->revision > profile->processes.last_ended &&
           findings->revision > profile->run_changed && profile->processes.live &&
           profile->now_ns - findings->time_ns < reuse_ns;
}

static const struct leak_findings *find(struct profile *profile, enum scope scope)
{
    struct leak_findings *findings = &profile->leaks[scope];
    if (is_fresh(profile, findings))
        return findings;
    struct candidates candidates = find_candidates(profile, scope);
    struct series_set set = gather(profile, scope, &candidates);
    findings->all.count = 0;
    for (size_t i = 0; i < candidates.all.count; i++) {
        struct leak leak = judge(&set, i, has_ended(profile));
        leak.line_id = candidates.all.items[i].line_id;
        if (leak.likelihood > 0)
            ARRAY_PUSH(findings->all, leak);
    }
    leak_findings_index(findings);
    findings->revision = profile->revision;
    findings->time_ns = profile->now_ns;
    free(candidates.all.items);
    free(set.points);
    free(set.times_ns);
    free(set.before_shutdown);
    return findings;
}

const struct leak *leaks_query(struct profile *profile, enum scope scope, size_t *count)
{
    const struct leak_findings *findings = find(profile, scope);
    *count = findings->reported;
    return findings->all.items;
}

struct leak leaks_of_line(struct profile *profile, enum scope scope, uint32_t line_id)
{
    const struct leak_findings *findings = find(profile, scope);
    int64_t place = map_get(&findings->places, line_id);
    return place ? findings->all.items[place - 1] : (struct leak){0};
}
