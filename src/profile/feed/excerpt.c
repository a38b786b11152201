#include <inttypes.h>
#include <stdlib.h>

#include "profile/feed/excerpt_state.h"
#include "profile/model/model.h"
#include "profile/model/timeline.h"

/* Intervals that are further apart have a gap between them. */
#define SLACK_NS NS_PER_S
/* Two recorders that ran side by side start and end the stretch within this of each other. */
#define LONGEST_INTERVAL_NS (5 * NS_PER_S)

enum zone {
    ZONE_BEFORE,
    ZONE_INSIDE,
    ZONE_AFTER,
};

struct excerpt *excerpt_new(struct profile *profile, const struct excerpt_plan *plan)
{
    struct excerpt *excerpt = alloc_zeroed(1, sizeof *excerpt);
    *excerpt = (struct excerpt){
        .profile = profile, .plan = *plan, .history = plan->history ?: &profile->history};
    return excerpt;
}

void excerpt_begin_stream(struct excerpt *excerpt, struct feed *feed, const struct map *ends)
{
    excerpt->stream = (struct excerpt_stream){.feed = feed, .ends = ends};
    feed->excerpt = excerpt;
    levels_restart(&excerpt->levels);
    if (!excerpt->plan.history)
        excerpt_end_findings(excerpt);
}

void excerpt_see_baseline(struct excerpt *excerpt, uint64_t time_ns)
{
    excerpt->stream.baseline_ns = time_ns;
    excerpt->stream.is_partial = !excerpt->started || excerpt->was_partial;
}

static void add_entry(void *context, uint32_t process, struct delta_entry *entry)
{
    struct excerpt *excerpt = context;
    if (!excerpt->plan.history)
        ledger_follow(excerpt->profile, entry, &excerpt->batch);
    slice_sums_add(&excerpt->sums, excerpt->profile, process, entry);
}

static void add_slice(struct excerpt *excerpt, struct interval times)
{
    struct slice *slice =
        slice_sums_take(&excerpt->sums, excerpt->profile, times.start_ns, times.end_ns);
    history_add(excerpt->history, excerpt->profile, slice);
    slice_release(slice);
}

static void start_step(struct excerpt *excerpt, int64_t start_ns)
{
    add_slice(excerpt, excerpt->step);
    excerpt->step = (struct interval){start_ns, start_ns};
}

static void close_interval(struct excerpt *excerpt)
{
    ledger_settle(excerpt->profile, &excerpt->batch);
    levels_see_high(&excerpt->levels, excerpt->latest.end_ns);
}

static void add_baseline(struct excerpt *excerpt)
{
    levels_apply(&excerpt->levels, false, add_entry, excerpt);
    int64_t start_ns = excerpt->all.start_ns;
    add_slice(excerpt, (struct interval){start_ns - HISTORY_BASELINE_NS, start_ns});
}

/* Of streams that ran side by side, those that reach the stretch's end keep their memory. */
static void free_if_ended(struct excerpt *excerpt)
{
    int64_t end_ns = number_min(excerpt_wanted(excerpt).end_ns,
                                excerpt->plan.end_ns - excerpt->profile->calendar_offset_ns);
    if (excerpt->step.end_ns < end_ns - LONGEST_INTERVAL_NS)
        levels_apply(&excerpt->levels, true, add_entry, excerpt);
}

static void enter_beside(struct excerpt *excerpt, int64_t start_ns)
{
    excerpt->has_overlap = true;
    free_if_ended(excerpt);
    start_step(excerpt, start_ns);
    levels_set_aside(&excerpt->levels);
    if (start_ns < excerpt->all.start_ns + LONGEST_INTERVAL_NS)
        add_baseline(excerpt);
    else
        levels_apply(&excerpt->levels, false, add_entry, excerpt);
}

/* The change from one stream's memory to the next one's goes into a single slice, so that no
 * window has half of it. */
static void enter(struct excerpt *excerpt, int64_t start_ns)
{
    excerpt->stream.entered = true;
    if (!excerpt->started) {
        excerpt->started = true;
        excerpt->all = excerpt->step = (struct interval){start_ns, start_ns};
        if (!excerpt->plan.history) {
            excerpt->profile->baseline_ns = start_ns;
            excerpt->profile->began_earlier = excerpt->stream.is_partial;
        }
        add_baseline(excerpt);
    } else if (imaxabs(start_ns - excerpt->step.end_ns) > SLACK_NS &&
               start_ns <= excerpt->all.end_ns + SLACK_NS) {
        enter_beside(excerpt, start_ns);
    } else if (start_ns > excerpt->all.end_ns + SLACK_NS) {
        struct interval gap = {excerpt->all.end_ns, start_ns};
        ARRAY_PUSH(excerpt->gaps, gap);
        start_step(excerpt, gap.start_ns);
        levels_apply(&excerpt->levels, false, add_entry, excerpt);
        excerpt->step = gap;
        start_step(excerpt, start_ns);
    } else {
        levels_apply(&excerpt->levels, false, add_entry, excerpt);
    }
}

static void move_to(struct excerpt *excerpt, struct interval times)
{
    if (excerpt->stream.entered && times.start_ns == excerpt->latest.start_ns &&
        times.end_ns == excerpt->latest.end_ns)
        return;
    close_interval(excerpt);
    if (!excerpt->stream.entered)
        enter(excerpt, times.start_ns);
    struct interval *step = &excerpt->step;
    bool has_length = step->end_ns > step->start_ns && times.end_ns > step->end_ns;
    if (has_length && times.start_ns < times.end_ns &&
        step->end_ns - step->start_ns >= excerpt->plan.step_ns)
        start_step(excerpt, step->end_ns);
    step->end_ns = number_max(step->end_ns, times.end_ns);
    excerpt->all.end_ns = number_max(excerpt->all.end_ns, times.end_ns);
    excerpt->latest = times;
}

/* An interval is inside if half of it is, or if it holds half of the stretch. An instant goes with
 * the interval before it. */
static enum zone zone_of(const struct excerpt *excerpt, struct interval times)
{
    struct interval wanted = excerpt_wanted(excerpt);
    int64_t length_ns = times.end_ns - times.start_ns;
    if (excerpt->stream.left || (!length_ns && excerpt->stream.entered))
        return excerpt->stream.left ? ZONE_AFTER : ZONE_INSIDE;
    int64_t shared_ns =
        number_min(times.end_ns, wanted.end_ns) - number_max(times.start_ns, wanted.start_ns);
    if (shared_ns >= number_min(length_ns, wanted.end_ns - wanted.start_ns) / 2)
        return ZONE_INSIDE;
    return times.start_ns < wanted.start_ns ? ZONE_BEFORE : ZONE_AFTER;
}

/* A process that was stopped reports all that time at once, after the intervals of the others. */
static bool is_late(const struct excerpt *excerpt, struct interval times)
{
    return excerpt->stream.entered && times.start_ns < excerpt->latest.end_ns - SLACK_NS &&
           times.start_ns < times.end_ns &&
           (times.start_ns != excerpt->latest.start_ns || times.end_ns != excerpt->latest.end_ns);
}

/* Leaves the share of a late entry that falls into the stretch. */
static void clip(const struct excerpt *excerpt, struct interval times, struct delta_entry *entry)
{
    bool has_left = excerpt->stream.left;
    int64_t inside_ns = number_min(times.end_ns, excerpt->latest.end_ns) -
                        number_max(times.start_ns, excerpt->all.start_ns);
    double share = (double)number_max(inside_ns, 0) / (double)(times.end_ns - times.start_ns);
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        int64_t *value = &entry->values[metric];
        if (METRIC_BIT(metric) & METRICS_OF_MEMORY_HELD)
            *value = has_left ? 0 : *value;
        else if (share < 1)
            *value = number_from_double((double)*value * share);
    }
}

/* A second recorder of the same run counts only from where the first one stopped. */
static bool is_repeated(const struct excerpt *excerpt, uint32_t process, struct interval times)
{
    return !excerpt->stream.entered && process &&
           times.start_ns + (times.end_ns - times.start_ns) / 2 <
               map_get(&excerpt->covered, process);
}

bool excerpt_take_delta(struct excerpt *excerpt, const struct record_delta *delta,
                        struct error *error)
{
    struct excerpt_stream *stream = &excerpt->stream;
    struct interval times;
    if (!feed_interval(stream->feed, delta, &times.start_ns, &times.end_ns, error))
        return false;
    uint32_t process = feed_process(stream->feed, delta->process);
    bool is_baseline =
        delta->end_ns == stream->baseline_ns && delta->duration_ns == HISTORY_BASELINE_NS;
    bool is_known = is_baseline || is_repeated(excerpt, process, times);
    bool late = is_late(excerpt, times);
    enum zone zone = is_known ? ZONE_BEFORE : late ? ZONE_INSIDE : zone_of(excerpt, times);
    if (zone == ZONE_AFTER) {
        stream->left = true;
        return true;
    }
    stream->is_partial |= zone == ZONE_BEFORE && !is_known;
    struct interval rest_of_it = {late ? excerpt->latest.end_ns : times.start_ns, times.end_ns};
    if (zone == ZONE_INSIDE &&
        (!late || (rest_of_it.end_ns > rest_of_it.start_ns && !stream->left &&
                   zone_of(excerpt, rest_of_it) == ZONE_INSIDE)))
        move_to(excerpt, rest_of_it);
    if (zone == ZONE_INSIDE && process)
        map_set(&excerpt->covered, process, times.end_ns);
    struct member *member = processes_find(excerpt->profile, process);
    if (member)
        member->heard_ns =
            number_max(member->heard_ns, late ? excerpt->latest.end_ns : times.end_ns);
    for (struct span rest = delta->entries; rest.size;) {
        struct delta_entry entry;
        if (!feed_read_entry(stream->feed, &rest, &entry, error))
            return false;
        if (late)
            clip(excerpt, times, &entry);
        levels_state(&excerpt->levels, process, &entry, zone == ZONE_INSIDE);
        if (zone == ZONE_INSIDE)
            add_entry(excerpt, process, &entry);
    }
    return true;
}

void excerpt_end_stream(struct excerpt *excerpt)
{
    struct excerpt_stream *stream = &excerpt->stream;
    stream->feed->excerpt = NULL;
    /* A file that was begun just before the end has only what was held. */
    if (!excerpt->started && stream->baseline_ns && !excerpt->plan.span.from_ns && !stream->left) {
        int64_t time_ns =
            (int64_t)(stream->baseline_ns % FEED_MAX_TIME_NS) + stream->feed->offset_ns;
        move_to(excerpt, (struct interval){time_ns, time_ns});
    }
    if (!stream->entered)
        return;
    close_interval(excerpt);
    excerpt->was_partial = stream->is_partial;
    levels_keep_snapshots(&excerpt->levels);
    if (stream->peak.time_ns >= excerpt->all.start_ns)
        levels_see_stated_peak(&excerpt->levels, &stream->peak);
}

/* A run's peak can lie between two intervals, above all that their ends show. */
static void raise_peaks(struct excerpt *excerpt)
{
    for (int scope = 0; scope < SCOPE_COUNT; scope++) {
        struct map by_line = {0};
        int64_t total = 0;
        for (size_t i = 0; i < excerpt->levels.all.count; i++) {
            const struct level *level = &excerpt->levels.all.items[i];
            uint32_t line = model_charged_line(excerpt->profile, level->stack, scope);
            number_grow(&total, level->at_peak[0]);
            if (!line || level->at_peak[0] <= 0)
                continue;
            map_set(&by_line, line, number_add(map_get(&by_line, line), level->at_peak[0]));
            ledger_raise_peak(excerpt->profile, LEDGER_RESIDENT, scope, line,
                              map_get(&by_line, line));
        }
        ledger_raise_peak(excerpt->profile, LEDGER_RESIDENT, scope, 0, total);
        map_free(&by_line);
    }
}

bool excerpt_finish(struct excerpt *excerpt)
{
    bool started = excerpt->started;
    if (excerpt->has_overlap)
        free_if_ended(excerpt);
    if (started)
        add_slice(excerpt, excerpt->step);
    if (started && !excerpt->plan.history) {
        unsigned measured = excerpt->profile->processes.measured;
        if (measured & (MEASURED_RESIDENT | MEASURED_GPU_MEMORY)) {
            levels_visit_peak(&excerpt->levels, add_entry, excerpt);
            add_slice(excerpt, (struct interval){excerpt->all.start_ns, excerpt->all.start_ns});
        }
        if (measured & MEASURED_RESIDENT) {
            raise_peaks(excerpt);
            excerpt->profile->rss.peak = excerpt->levels.peak;
            excerpt->profile->peaks_changed = ++excerpt->profile->revision;
        }
        timeline_cover(excerpt->profile, excerpt->all.start_ns - HISTORY_BASELINE_NS,
                       excerpt->all.end_ns);
        excerpt_conclude(excerpt);
    }
    ledger_free_batch(&excerpt->batch);
    slice_sums_free(&excerpt->sums);
    levels_free(&excerpt->levels);
    map_free(&excerpt->covered);
    free(excerpt->gaps.items);
    free((void *)excerpt->run.command.data);
    free(excerpt);
    return started;
}
