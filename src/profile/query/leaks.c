#include "profile/query/leaks.h"

#include <stdlib.h>

#include "profile/model/growth.h"
#include "profile/model/leak_review.h"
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
    bool on_gpu;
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

static struct candidates find_candidates(const struct profile *profile, enum scope scope,
                                         bool on_gpu)
{
    enum ledger_kind kind = on_gpu ? LEDGER_GPU : LEDGER_LIVE;
    struct candidates found = {.on_gpu = on_gpu};
    bool had_workers = has_ended(profile) && profile->processes.last_id > 1;
    for (uint32_t id = 1; id < profile->code.lines.count; id++) {
        int64_t held = had_workers ? model_peak(profile, kind, id, scope)
                                   : profile->code.lines.items[id].held[kind][scope];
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
    bool on_gpu;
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
        double before = point->bytes;
        growth_add_cost(point, &cost, set->on_gpu);
        if (point->bytes < before && !set->before_shutdown[place - 1] && is_shut_down(set, scan))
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
        .on_gpu = candidates->on_gpu,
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

static void add_judged(struct leak_findings *findings, const struct profile *profile,
                       enum scope scope, bool on_gpu)
{
    struct candidates candidates = find_candidates(profile, scope, on_gpu);
    struct series_set set = gather(profile, scope, &candidates);
    for (size_t i = 0; i < candidates.all.count; i++) {
        struct leak leak = judge(&set, i, has_ended(profile));
        leak.line_id = candidates.all.items[i].line_id;
        leak.on_gpu = on_gpu;
        if (leak.likelihood > 0)
            ARRAY_PUSH(findings->all, leak);
    }
    free(candidates.all.items);
    free(set.points);
    free(set.times_ns);
    free(set.before_shutdown);
}

static bool is_fresh(const struct profile *profile, enum scope scope)
{
    const struct leak_findings *findings = &profile->leaks[scope];
    if (findings->fixed || findings->revision == profile->revision)
        return true;
    int64_t reuse_ns = (profile->now_ns - profile->start_ns) / REUSE_DIVISOR;
    reuse_ns = number_within(reuse_ns, LEAST_REUSE_NS, MOST_REUSE_NS);
    return findings->revision > profile->processes.last_ended &&
           findings->revision >= profile->leak_logs[scope].changed &&
           findings->revision > profile->run_changed && profile->processes.live &&
           profile->now_ns - findings->time_ns < reuse_ns;
}

/* One in a worker that was shut down with the program stands, as the program's own does. */
static bool is_current(const struct profile *profile, const struct logged_leak *entry)
{
    const struct process *process = profile_process(profile, entry->process);
    return entry->state == LEAK_GROWING ||
           (entry->state == LEAK_PROCESS_ENDED && process && has_ended(profile) &&
            !profile->totals_only && process->end_ns >= last_moment(profile) - SHUTDOWN_NS);
}

/* The log has the leaks of each process, and those that only the resident size shows. */
static void add_logged(struct leak_findings *findings, const struct profile *profile,
                       const struct query *query)
{
    const struct leak_log *log = &profile->leak_logs[query->scope];
    struct leak_findings logged = {0};
    for (size_t i = 0; i < log->all.count; i++) {
        const struct logged_leak *entry = &log->all.items[i];
        if (!leaks_selects(query, entry) || !is_current(profile, entry))
            continue;
        uint64_t key = leak_key(&entry->leak);
        if (!map_get(&logged.places, key)) {
            ARRAY_PUSH(logged.all, (struct leak){0});
            map_set(&logged.places, key, (int64_t)logged.all.count);
        }
        leak_add(&logged.all.items[map_get(&logged.places, key) - 1], &entry->leak);
    }
    for (size_t i = 0; i < logged.all.count; i++) {
        struct leak leak = logged.all.items[i], *own = findings->all.items;
        size_t at = 0;
        while (at < findings->all.count && leak_key(&own[at]) != leak_key(&leak))
            at++;
        if (at == findings->all.count)
            ARRAY_PUSH(findings->all, leak);
        else if (own[at].likelihood < LEAK_REPORTED_FROM ||
                 own[at].bytes_per_s < leak.bytes_per_s / 2)
            own[at] = leak;
    }
    leak_findings_free(&logged);
}

static const struct leak_findings *find_narrowed(struct profile *profile, const struct query *query)
{
    struct leak_findings *findings = &profile->narrowed_leaks;
    if (findings->revision == profile->revision && findings->process == query->process &&
        findings->scope == query->scope)
        return findings;
    findings->all.count = 0;
    add_logged(findings, profile, query);
    leak_findings_index(findings);
    findings->revision = profile->revision;
    findings->process = query->process;
    findings->scope = query->scope;
    return findings;
}

static const struct leak_findings *find(struct profile *profile, const struct query *query)
{
    enum scope scope = query->scope;
    leak_review(profile);
    if (query->process && profile->processes.last_id > 1)
        return find_narrowed(profile, query);
    struct leak_findings *findings = &profile->leaks[scope];
    if (is_fresh(profile, scope))
        return findings;
    findings->all.count = 0;
    add_judged(findings, profile, scope, false);
    if (profile->processes.measured & MEASURED_GPU_MEMORY)
        add_judged(findings, profile, scope, true);
    add_logged(findings, profile, query);
    leak_findings_index(findings);
    findings->revision = profile->revision;
    findings->time_ns = profile->now_ns;
    return findings;
}

const struct leak *leaks_query(struct profile *profile, const struct query *query, size_t *count)
{
    const struct leak_findings *findings = find(profile, query);
    *count = findings->reported;
    return findings->all.items;
}

struct leak leaks_of_line(struct profile *profile, const struct query *query, uint32_t line_id,
                          bool on_gpu)
{
    const struct leak_findings *findings = find(profile, query);
    int64_t place =
        map_get(&findings->places, leak_key(&(struct leak){.line_id = line_id, .on_gpu = on_gpu}));
    return place ? findings->all.items[place - 1] : (struct leak){0};
}

const struct leak_log *leaks_log(struct profile *profile, enum scope scope)
{
    leak_review(profile);
    const struct leak_log *log = &profile->leak_logs[scope];
    return profile->totals_only && !log->stated ? NULL : log;
}
