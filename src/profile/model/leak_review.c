#include "profile/model/leak_review.h"

#include <math.h>
#include <stdlib.h>

#include "profile/model/memory_series.h"
#include "profile/model/model.h"

/* Reviews are this share of the run apart, within these bounds; more where the history is large. */
#define PAUSE_DIVISOR 200
#define LEAST_PAUSE_NS NS_PER_S
#define MOST_PAUSE_NS (5 * NS_PER_S)
#define PAUSE_PER_BYTE_NS 1000
/* The program's own process has ended before the program if that goes on for this long. */
#define OUTLIVED_NS (2 * NS_PER_S)

/* What a process must show by itself to have a part in a leak that only their sum proves. */
#define LEAST_PART_LIKELIHOOD 0.1
/* Pages are shared out among samples, so a neighbour of the guilty line gets a little of them. */
#define LEAST_RESIDENT_BYTES (8 << 20)
#define LEAST_RESIDENT_SHARE 0.125
#define MOST_RESIDENT_SHARE 0.5
/* Of a line's resident growth, what each half of the time must have. */
#define LEAST_HALF_SHARE 0.1

/* A thread that stays on one line for this share of the time is taken to be in one call, unless
 * that goes on for longer than this. */
#define ONE_CALL_SHARE 0.8
#define LONGEST_CALL_NS (120 * NS_PER_S)
/* Small blocks that pile up are a leak even then, as from a tight loop round one call, unless the
 * line holds this many times more in a private allocator. */
#define ENGINE_FACTOR 10
#define LEAST_CALL_BLOCK (2 << 20)

/* Of the pace at which it grew or ran: below this it is level, or idle. */
#define SLOW 0.25
/* Growth by less than this share of what a line held already is a cache's last few misses. */
#define SLIGHT_SHARE 0.02
/* Its pace is taken over at least this long, and this many sampled blocks. */
#define LEAST_PACE_NS (1500 * NS_PER_MS)
#define PACE_BLOCKS 16
/* How much must be seen to say that a line goes on freeing, running or growing. */
#define LEAST_FREES 3
#define LEAST_SAMPLES 3
#define LEAST_KEPT_BLOCKS 8

/* Up to this share of a line's bytes may be too new to have a type, and goes unmentioned. */
#define UNTOLD_SHARE 0.15

struct review {
    struct profile *profile;
    struct series_set set;
    struct member *member;
    struct memory_series line, whole;
};

static bool is_reported(const struct leak *leak)
{
    return leak->likelihood >= LEAK_REPORTED_FROM;
}

static double unallocated_at(const struct memory_series *series, size_t at)
{
    return fmax(series->resident[at].bytes - series->allocated[at].bytes, 0);
}

/* A query or a join grows steadily for as long as it runs, and is no leak. */
static bool is_one_call(const struct memory_series *line, const struct growth_point *points,
                        int64_t span_ns)
{
    size_t last = line->count - 1, first = memory_series_at(line, line->times_ns[last] - span_ns);
    /* The middle of the growth, since its last pages can be found after the call has returned. */
    double start = points[first].bytes, grown = points[last].bytes - start;
    while (first < last && points[first].bytes < start + grown * 0.1)
        first++;
    while (last > first && points[last - 1].bytes >= start + grown * 0.8)
        last--;
    int64_t grew_ns = line->times_ns[last] - line->times_ns[first];
    return grew_ns > 0 && span_ns < LONGEST_CALL_NS &&
           line->occupied[last] - line->occupied[first] >= ONE_CALL_SHARE * (double)grew_ns;
}

/* The line's resident growth in the stretch of `proof`, if it is that share of the process's. Pages
 * of blocks that the agent has seen allocated, on whichever line, are judged as those instead. */
static struct leak resident_part(const struct review *review, struct leak proof, double least_share)
{
    const struct memory_series *line = &review->line, *whole = &review->whole;
    size_t last = line->count - 1;
    size_t first = memory_series_at(line, line->times_ns[last] - proof.span_ns);
    size_t middle = memory_series_at(line, line->times_ns[last] - proof.span_ns / 2);
    double grown = line->resident[last].bytes - line->resident[first].bytes;
    double late = line->resident[last].bytes - line->resident[middle].bytes;
    if (!is_reported(&proof) || grown < LEAST_RESIDENT_BYTES ||
        fmin(late, grown - late) < grown * LEAST_HALF_SHARE ||
        grown < least_share * (whole->resident[last].bytes - whole->resident[first].bytes) ||
        unallocated_at(whole, last) - unallocated_at(whole, first) < grown / 2 ||
        is_one_call(line, line->resident, proof.span_ns))
        return (struct leak){0};
    return (struct leak){
        .likelihood = proof.likelihood,
        .bytes_per_s = grown / (double)proof.span_ns * NS_PER_S,
        .span_ns = proof.span_ns,
        .grown_bytes = number_from_double(grown),
    };
}

/* A line's resident bytes can come in lumps too coarse to prove a leak. Then the proof can be the
 * process's RSS, for the line that has most of its growth; or the line's `allocated` bytes. */
static struct leak judge_resident(struct review *review, struct leak allocated)
{
    const struct memory_series *line = &review->line;
    bool ended = review->member->process.end_ns;
    if (line->resident[line->count - 1].bytes < LEAST_RESIDENT_BYTES)
        return (struct leak){0};
    const struct series_subject *subject = review->set.subjects.items;
    while (subject->process != review->member->process.id)
        subject++;
    series_set_read(&review->set, subject, 1, &review->whole);
    struct leak proof = growth_judge(line->resident, line->times_ns, line->count, ended);
    struct leak leak = resident_part(review, proof, LEAST_RESIDENT_SHARE);
    if (!is_reported(&leak)) {
        proof = growth_judge(review->whole.unhooked, line->times_ns, line->count, ended);
        leak = resident_part(review, proof, MOST_RESIDENT_SHARE);
    }
    return is_reported(&leak) ? leak : resident_part(review, allocated, LEAST_RESIDENT_SHARE);
}

static const struct growth_point *points_of(const struct memory_series *series,
                                            const struct logged_leak *entry)
{
    return entry->resident ? series->resident : series->allocated;
}

/* The stretch that proved a leak need not reach back to its start. */
static size_t trace_back(const struct memory_series *series, const struct growth_point *points,
                         size_t at, double bytes_per_s, int64_t step_ns)
{
    while (at) {
        size_t earlier = memory_series_at(series, series->times_ns[at] - step_ns);
        int64_t span_ns = number_max(series->times_ns[at] - series->times_ns[earlier], step_ns);
        double grown = points[at].bytes - points[earlier].bytes;
        if (grown <= 0 || grown > 2 * bytes_per_s * (double)span_ns / NS_PER_S)
            break;
        at = earlier;
    }
    while (at + 1 < series->count && points[at + 1].bytes == points[at].bytes)
        at++;
    return at;
}

static struct logged_leak begin(const struct review *review, const struct leak *leak, bool resident)
{
    const struct memory_series *series = &review->line;
    struct logged_leak entry = {
        .process = review->member->process.id,
        .pid = review->member->process.pid,
        .resident = resident,
    };
    const struct growth_point *points = points_of(series, &entry);
    size_t proved = memory_series_at(series, series->times_ns[series->count - 1] - leak->span_ns);
    size_t first = trace_back(series, points, proved, leak->bytes_per_s,
                              resident ? leak->span_ns / 2 : NS_PER_S);
    /* The rate leaves out what else the line did as the leak began. */
    double other = (double)leak->grown_bytes - leak->bytes_per_s * (double)leak->span_ns / NS_PER_S;
    entry.start_ns = series->times_ns[first];
    entry.start_bytes = points[first].bytes + fmax(other, 0);
    entry.start_born = points[first].born;
    entry.start_freed = points[first].freed;
    return entry;
}

/* What the line did from one time to another. */
struct activity {
    double seconds, bytes, born, freed, samples;
};

static struct activity activity_of(const struct memory_series *series,
                                   const struct logged_leak *entry, int64_t from_ns, int64_t to_ns)
{
    const struct growth_point *points = points_of(series, entry);
    size_t from = memory_series_at(series, from_ns), to = memory_series_at(series, to_ns);
    return (struct activity){
        .seconds = (double)number_max(series->times_ns[to] - series->times_ns[from], 1) / NS_PER_S,
        .bytes = points[to].bytes - points[from].bytes,
        .born = points[to].born - points[from].born,
        .freed = points[to].freed - points[from].freed,
        .samples = series->samples[to] - series->samples[from],
    };
}

/* A leak stops with its load. A cache goes on working while it stays level, or fills ever more
 * slowly. Only the later half of the time since counts, as the earlier may hold the last growth. */
static bool was_a_cache(const struct memory_series *series, const struct logged_leak *entry)
{
    int64_t now_ns = series->times_ns[series->count - 1];
    int64_t middle_ns = entry->seen_ns + (now_ns - entry->seen_ns) / 2;
    struct activity before = activity_of(series, entry, entry->start_ns, entry->seen_ns);
    struct activity early = activity_of(series, entry, entry->seen_ns, middle_ns);
    struct activity late = activity_of(series, entry, middle_ns, now_ns);
    double rate = late.bytes / late.seconds, early_rate = early.bytes / early.seconds;
    /* Growth in resident size spends most of its time on page faults, which end with it. */
    double least_pace = entry->resident ? 0.1 : 0.5;
    bool works =
        (late.freed >= LEAST_FREES && late.born >= LEAST_FREES && late.freed >= late.born / 2) ||
        (late.samples >= LEAST_SAMPLES &&
         late.samples / late.seconds >= before.samples / before.seconds * least_pace);
    bool tapers = late.born - late.freed >= LEAST_KEPT_BLOCKS && late.seconds >= 1.5 &&
                  rate < 0.8 * early_rate && rate > SLOW * early_rate &&
                  rate < entry->leak.bytes_per_s / 2;
    bool was_slight = (double)entry->leak.grown_bytes < entry->start_bytes * SLIGHT_SHARE;
    return tapers || was_slight || (works && rate < SLOW * entry->leak.bytes_per_s);
}

static bool was_freed(const struct memory_series *series, const struct logged_leak *entry)
{
    double grown = points_of(series, entry)[series->count - 1].bytes - entry->start_bytes;
    return grown < (double)entry->leak.grown_bytes / 2;
}

/* The proof of a slow leak comes and goes with the noise, and that of any leak after a pause. */
static bool keeps_its_pace(const struct memory_series *series, const struct logged_leak *entry)
{
    const struct leak *leak = &entry->leak;
    int64_t now_ns = series->times_ns[series->count - 1];
    int64_t blocks = number_max(leak->blocks_born - leak->blocks_freed, 0);
    int64_t span_ns = blocks ? leak->span_ns / number_max(blocks / PACE_BLOCKS, 2) : 0;
    struct activity of_late =
        activity_of(series, entry, now_ns - number_max(span_ns, LEAST_PACE_NS), now_ns);
    double needed = entry->state == LEAK_GROWING ? 0.4 : 0.75;
    return of_late.bytes / of_late.seconds >= leak->bytes_per_s * needed;
}

/* Resident bytes come in lumps: an allocator takes many pages at once, and they wait for a sample
 * to show whose they are. So a level stretch means nothing until it is the longest by some way. */
static bool is_between_lumps(const struct memory_series *series, const struct logged_leak *entry)
{
    if (!entry->resident || entry->state != LEAK_GROWING)
        return false;
    int64_t risen_ns = entry->start_ns, longest_ns = 0;
    for (size_t at = memory_series_at(series, entry->start_ns) + 1; at < series->count; at++) {
        double seconds = (double)(series->times_ns[at] - series->times_ns[at - 1]) / NS_PER_S;
        double rise = series->resident[at].bytes - series->resident[at - 1].bytes;
        if (rise < SLOW * entry->leak.bytes_per_s * seconds)
            continue;
        longest_ns = number_max(longest_ns, series->times_ns[at] - risen_ns);
        risen_ns = series->times_ns[at];
    }
    int64_t now_ns = series->times_ns[series->count - 1];
    return now_ns - risen_ns <= 2 * longest_ns &&
           now_ns - entry->seen_ns <= entry->leak.span_ns / 2;
}

/* A leak is still proved for a moment after it has stopped, which would lower its rate. */
static void stop(const struct memory_series *series, struct logged_leak *entry)
{
    const struct growth_point *points = points_of(series, entry);
    size_t at = memory_series_at(series, entry->seen_ns);
    while (at && series->times_ns[at - 1] > entry->start_ns &&
           points[at - 1].bytes >= points[at].bytes)
        at--;
    entry->seen_ns = number_max(series->times_ns[at], entry->start_ns + 1);
    double seconds = (double)number_max(entry->seen_ns - entry->start_ns, NS_PER_S) / NS_PER_S;
    entry->leak.bytes_per_s =
        fmax(entry->leak.bytes_per_s, round((points[at].bytes - entry->start_bytes) / seconds));
    entry->state = LEAK_STOPPED;
}

static void add_untyped(const struct review *review, struct object_types *types, const char *name,
                        double bytes)
{
    if (bytes > 0)
        object_types_add(types, (struct object_type){code_name(review->profile, span_of(name)), 0,
                                                     number_from_double(bytes)});
}

static struct object_types types_of(const struct review *review, const struct logged_leak *entry)
{
    size_t last = review->line.count - 1;
    struct object_types types = type_tally_of_line(&review->member->types, review->profile,
                                                   review->set.scope, entry->leak.line_id);
    /* Mappings, and blocks that the agent has not come to yet. */
    double held = review->line.allocated[last].bytes, untold = held;
    for (size_t i = 0; i < types.count; i++)
        untold -= (double)types.items[i].bytes;
    if (untold > held * UNTOLD_SHARE && types.count < OBJECT_TYPES_KEPT)
        add_untyped(review, &types, TYPE_NAME_UNKNOWN, untold);
    if (entry->resident)
        add_untyped(review, &types, TYPE_NAME_NATIVE, unallocated_at(&review->line, last));
    return types;
}

static void measure(const struct review *review, struct logged_leak *entry)
{
    struct growth_point last = points_of(&review->line, entry)[review->line.count - 1];
    entry->leak.span_ns = entry->seen_ns - entry->start_ns;
    entry->leak.grown_bytes = number_from_double(last.bytes - entry->start_bytes);
    entry->leak.blocks_born = number_from_double(last.born - entry->start_born);
    entry->leak.blocks_freed = number_from_double(last.freed - entry->start_freed);
    if (!review->set.on_gpu)
        entry->types = types_of(review, entry);
}

/* `leak` is the verdict on the series in `review->line`. */
static void update(struct review *review, struct leak leak, bool resident)
{
    const struct memory_series *series = &review->line;
    const struct process *process = &review->member->process;
    enum scope scope = review->set.scope;
    struct logged_leak *known = leak_log_find(&review->profile->leak_logs[scope], leak_key(&leak),
                                              process->id, process->pid);
    if (!known && !is_reported(&leak))
        return;
    bool is_new = !known || (is_reported(&leak) &&
                             (was_freed(series, known) || (resident && !known->resident)));
    struct logged_leak entry = is_new ? begin(review, &leak, resident) : *known;
    bool in_gap = is_between_lumps(series, &entry);
    if (is_reported(&leak) && resident == entry.resident) {
        entry.leak = leak;
        /* As the stream has them, so that every viewer shows the same. */
        entry.leak.bytes_per_s = round(leak.bytes_per_s);
        entry.leak.likelihood = floor(leak.likelihood * 1e6) / 1e6;
        entry.state = LEAK_GROWING;
        entry.seen_ns = series->times_ns[series->count - 1];
    } else if (was_freed(series, &entry) || (!in_gap && was_a_cache(series, &entry))) {
        leak_log_drop(review->profile, scope, known);
        return;
    } else if (in_gap || keeps_its_pace(series, &entry)) {
        entry.state = LEAK_GROWING;
    } else if (entry.state != LEAK_STOPPED) {
        stop(series, &entry);
    }
    /* The most that it grew by stands until half has been freed. */
    int64_t most = entry.leak.grown_bytes;
    measure(review, &entry);
    if (!is_reported(&leak))
        entry.leak.grown_bytes = number_max(entry.leak.grown_bytes, most);
    if (is_new || entry.state != LEAK_STOPPED || known->state != LEAK_STOPPED ||
        entry.leak.grown_bytes != known->leak.grown_bytes ||
        entry.types.items[0].bytes != known->types.items[0].bytes)
        leak_log_put(review->profile, scope, entry);
}

static struct leak judge_allocated(struct review *review, const struct series_subject *subjects,
                                   size_t count)
{
    struct memory_series *series = &review->line;
    review->member = processes_find(review->profile, subjects->process);
    series_set_read(&review->set, subjects, count, series);
    struct leak leak = growth_judge(series->allocated, series->times_ns, series->count,
                                    review->member->process.end_ns);
    bool keeps_buffers =
        leak.grown_bytes / number_max(leak.blocks_born - leak.blocks_freed, 1) >= LEAST_CALL_BLOCK;
    size_t last = series->count - 1;
    bool is_engine = unallocated_at(series, last) > ENGINE_FACTOR * series->allocated[last].bytes;
    return (keeps_buffers || is_engine) && is_one_call(series, series->allocated, leak.span_ns)
               ? (struct leak){0}
               : leak;
}

static void review_line(struct review *review, const struct series_subject *subjects, size_t count)
{
    struct leak sum = count > 1 ? judge_allocated(review, subjects, count) : (struct leak){0};
    for (size_t i = 0; i < count; i++) {
        struct leak leak = judge_allocated(review, &subjects[i], 1);
        if (is_reported(&sum) && leak.likelihood >= LEAST_PART_LIKELIHOOD)
            leak.likelihood = fmax(leak.likelihood, sum.likelihood);
        struct leak by_pages = judge_resident(review, leak);
        bool resident = is_reported(&by_pages) &&
                        (!is_reported(&leak) || by_pages.bytes_per_s > 2 * leak.bytes_per_s);
        if (resident)
            leak = by_pages;
        leak.line_id = subjects->line_id;
        leak.on_gpu = review->set.on_gpu;
        update(review, leak, resident);
    }
}

/* Those that run are judged only when it is `due`. */
static struct map processes_to_judge(const struct profile *profile, unsigned measured, bool due)
{
    struct map processes = {0};
    for (size_t i = 0; i < profile->processes.members.count; i++) {
        const struct member *member = profile->processes.members.items[i];
        const struct process *process = &member->process;
        int64_t life_ns = (process->end_ns ?: profile->now_ns) - process->start_ns;
        if (process->measured & measured && life_ns >= GROWTH_SHORTEST_NS &&
            (process->end_ns ? !member->leaks_are_final : due))
            map_set(&processes, process->id, 1);
    }
    return processes;
}

static void review_scope(struct profile *profile, enum scope scope, bool on_gpu, bool due)
{
    struct map processes =
        processes_to_judge(profile, on_gpu ? MEASURED_GPU_MEMORY : MEASURED_MEMORY, due);
    if (!processes.count)
        return;
    struct review *review = alloc_zeroed(1, sizeof *review);
    review->profile = profile;
    review->set = series_set_gather(profile, scope, on_gpu, &processes);
    map_free(&processes);
    const struct series_subject *subjects = review->set.subjects.items;
    for (size_t first = 0, next = 0; first < review->set.subjects.count; first = next) {
        while (next < review->set.subjects.count &&
               subjects[next].line_id == subjects[first].line_id)
            next++;
        if (subjects[first].line_id)
            review_line(review, subjects + first, next - first);
    }
    series_set_free(&review->set);
    free(review);
}

/* Figures are those of the moment when the program ended, so its own leak was growing then. */
static void mark_ended(struct profile *profile, enum scope scope)
{
    struct leak_log *log = &profile->leak_logs[scope];
    for (size_t i = 0; i < log->all.count; i++) {
        struct logged_leak entry = log->all.items[i];
        const struct process *process = profile_process(profile, entry.process);
        if (entry.state != LEAK_GROWING || (process && !process->end_ns))
            continue;
        entry.state = LEAK_PROCESS_ENDED;
        if (!process || process->parent || process->ending.fate == FATE_KILLED ||
            profile->now_ns - process->end_ns > OUTLIVED_NS)
            leak_log_put(profile, scope, entry);
    }
}

static bool is_due(const struct profile *profile)
{
    int64_t pause_ns = number_within((profile->now_ns - profile->start_ns) / PAUSE_DIVISOR,
                                     LEAST_PAUSE_NS, MOST_PAUSE_NS);
    pause_ns = number_max(pause_ns, (int64_t)profile->history.bytes * PAUSE_PER_BYTE_NS);
    return profile->now_ns - profile->leaks_reviewed_ns >= pause_ns;
}

void leak_review(struct profile *profile)
{
    bool due = is_due(profile);
    if (profile->totals_only || (!due && profile->processes.last_ended <= profile->leaks_reviewed &&
                                 profile->run_changed <= profile->leaks_reviewed))
        return;
    for (int scope = 0; scope < SCOPE_COUNT; scope++) {
        if (profile->leak_logs[scope].stated)
            continue;
        review_scope(profile, scope, false, due);
        review_scope(profile, scope, true, due);
        mark_ended(profile, scope);
    }
    for (size_t i = 0; i < profile->processes.members.count; i++) {
        struct member *member = profile->processes.members.items[i];
        member->leaks_are_final = member->process.end_ns != 0;
        if (member->leaks_are_final)
            type_tally_free(&member->types);
    }
    profile->leaks_reviewed = profile->revision;
    if (due)
        profile->leaks_reviewed_ns = profile->now_ns;
}
