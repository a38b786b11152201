#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "profile/feed/excerpt_state.h"
#include "profile/model/collect.h"

/* Gaps are told of from one part in this many of the time. */
#define NOTABLE_GAP_PARTS 100

/* A time that the feed will refuse counts as inside, so that it gets there. */
static int64_t time_of(const struct feed *feed, uint64_t time_ns)
{
    return time_ns > FEED_MAX_TIME_NS ? excerpt_wanted(feed->excerpt).start_ns
                                      : (int64_t)time_ns + feed->offset_ns;
}

static bool is_later(const struct feed *feed, uint64_t time_ns)
{
    return feed->excerpt->stream.left && time_of(feed, time_ns) > feed->excerpt->all.end_ns;
}

static bool touches(const struct feed *feed, uint64_t start_ns, uint64_t end_ns)
{
    struct interval wanted = excerpt_wanted(feed->excerpt);
    return time_of(feed, start_ns) < wanted.end_ns &&
           (!end_ns || time_of(feed, end_ns) >= wanted.start_ns);
}

static const struct member *find_process(const struct feed *feed,
                                         const struct record_process *record)
{
    const struct processes *processes = &feed->profile->processes;
    for (size_t i = processes->members.count; i--;) {
        const struct member *member = processes->members.items[i];
        if (member->process.pid == record->pid &&
            member->process.start_ns == time_of(feed, record->start_ns))
            return member;
    }
    return NULL;
}

/* A stream's keys can be small numbers, which another run uses too. */
static bool take_process(struct feed *feed, struct record record, struct error *error)
{
    const struct excerpt *excerpt = feed->excerpt;
    struct record_process *process = &record.process;
    const struct member *known = find_process(feed, process);
    if (excerpt->plan.history) {
        map_set(&feed->processes, process->id, known ? known->process.id : 0);
        return true;
    }
    int64_t end_ns = excerpt->stream.ends ? map_get(excerpt->stream.ends, process->id) : 0;
    if (!touches(feed, process->start_ns, 0) || (end_ns && end_ns < excerpt->plan.span.from_ns))
        return true;
    process->key =
        known ? known->key
              : hash_word(hash_word(process->pid) + (uint64_t)time_of(feed, process->start_ns)) | 1;
    return feed_event(feed, &record, error);
}

static void keep_run(struct feed *feed, struct record_run run)
{
    struct excerpt *excerpt = feed->excerpt;
    free((void *)excerpt->run.command.data);
    run.command.data = (const uint8_t *)alloc_text(run.command);
    bool has_ended = run.end_ns && !is_later(feed, run.end_ns);
    run.end_ns = has_ended ? (uint64_t)number_max(time_of(feed, run.end_ns), 1) : 0;
    excerpt->run = run;
    excerpt->has_run = true;
}

/* Marks of packages would recount the history, which is not all there yet. */
static bool is_of_own_scope(const struct profile *profile, struct span scope)
{
    return span_equal(scope, span_of(profile->scope_names[SCOPE_YOURS])) ||
           span_equal(scope, span_of(profile->scope_names[SCOPE_ALL]));
}

static bool take_peaks(struct feed *feed, struct record record, struct error *error)
{
    struct excerpt_stream *stream = &feed->excerpt->stream;
    if (!feed_rss_peak(feed, &record.peaks, &stream->peak, error))
        return false;
    record.peaks.rss_peak_bytes = 0;
    return stream->is_partial || !stream->entered ||
           !is_of_own_scope(feed->profile, record.peaks.scope) || feed_event(feed, &record, error);
}

/* After a deployment, one path has had two texts. */
static bool take_source(struct feed *feed, struct record record, struct error *error)
{
    uint32_t name;
    if (!feed_name(feed, record.source.file, &name, error))
        return false;
    struct source known = profile_source(feed->profile, code_file(feed->profile, name));
    if (known.text.size && !record.source.text.size)
        return true;
    if (known.state == SOURCE_EDITED ||
        (known.text.size && !span_equal(known.text, record.source.text)))
        record.source.state = SOURCE_EDITED;
    else if (known.text.size && record.source.state == known.state)
        return true;
    return feed_event(feed, &record, error);
}

/* A recording that was written afterwards has its statuses before its costs, and its endings,
 * notices and sources after them. */
static bool is_wanted(const struct feed *feed, const struct record *record)
{
    const struct record_loop_block *block = &record->loop_block;
    switch (record->type) {
    case RECORD_NOTICE:
        return true;
    case RECORD_EXIT:
        return !is_later(feed, record->exit.time_ns);
    case RECORD_LOOP_BLOCK:
        return touches(feed, block->start_ns, block->start_ns + block->duration_ns);
    case RECORD_EVENT:
        return !record->event.kind || touches(feed, record->event.start_ns, 0);
    case RECORD_LEAK:
    case RECORD_GPU_LEAK:
        return !feed->excerpt->stream.left && is_of_own_scope(feed->profile, record->leak.scope);
    default:
        return !feed->excerpt->stream.left;
    }
}

bool excerpt_take(struct feed *feed, const struct record *record, struct error *error)
{
    if (feed->role != ROLE_COLLECTOR)
        return error_set(error, "only a collector's stream can be read in part");
    if (record->type == RECORD_DELTA)
        return excerpt_take_delta(feed->excerpt, &record->delta, error);
    if (record->type == RECORD_PROCESS)
        return take_process(feed, *record, error);
    if (feed->excerpt->plan.history)
        return true;
    if (record->type == RECORD_RUN) {
        keep_run(feed, record->run);
        return true;
    }
    if (record->type == RECORD_SOURCE)
        return take_source(feed, *record, error);
    if (!is_wanted(feed, record))
        return true;
    return record->type == RECORD_PEAKS ? take_peaks(feed, *record, error)
                                        : feed_event(feed, record, error);
}

void excerpt_end_findings(struct excerpt *excerpt)
{
    struct profile *profile = excerpt->profile;
    for (size_t i = 0; i < profile->events.all.count; i++) {
        struct logged_event *event = &profile->events.all.items[i];
        event->end_ns = event->end_ns ?: excerpt->all.end_ns;
    }
    for (int scope = 0; scope < SCOPE_COUNT; scope++) {
        struct leak_log *log = &profile->leak_logs[scope];
        for (size_t i = 0; i < log->all.count; i++)
            if (log->all.items[i].state == LEAK_GROWING)
                log->all.items[i].state = LEAK_PROCESS_ENDED;
    }
}

static void drop_earlier_findings(struct profile *profile)
{
    size_t kept = 0;
    for (size_t i = 0; i < profile->events.all.count; i++) {
        struct logged_event event = profile->events.all.items[i];
        if (!event.end_ns || event.end_ns > profile->baseline_ns)
            profile->events.all.items[kept++] = event;
    }
    profile->events.all.count = kept;
    for (int scope = 0; scope < SCOPE_COUNT; scope++) {
        struct leak_log *log = &profile->leak_logs[scope];
        for (size_t i = log->all.count; i--;) {
            struct logged_leak *leak = &log->all.items[i];
            if (leak->state != LEAK_GROWING && leak->start_ns &&
                number_add(leak->start_ns, leak->leak.span_ns) < profile->baseline_ns)
                leak_log_drop(profile, scope, leak);
        }
    }
}

/* A recorder that had to pause has said why. */
static bool is_explained(const struct profile *profile, struct interval gap)
{
    for (size_t i = 0; i < profile->events.all.count; i++) {
        const struct logged_event *event = &profile->events.all.items[i];
        if (event->kind == EVENT_GAP && event->start_ns < gap.end_ns &&
            event->end_ns > gap.start_ns)
            return true;
    }
    return false;
}

static void mark_gaps(const struct excerpt *excerpt)
{
    struct profile *profile = excerpt->profile;
    int64_t missing_ns = 0;
    for (size_t i = 0; i < excerpt->gaps.count; i++) {
        struct interval gap = excerpt->gaps.items[i];
        number_grow(&missing_ns, gap.end_ns - gap.start_ns);
        if (!is_explained(profile, gap))
            event_log_put(profile, (struct logged_event){.kind = EVENT_GAP,
                                                         .start_ns = gap.start_ns,
                                                         .end_ns = gap.end_ns,
                                                         .size = gap.end_ns - gap.start_ns,
                                                         .text = "nothing was recorded"});
    }
    int64_t length_ns = profile->now_ns - profile->start_ns;
    if (missing_ns <= length_ns / NOTABLE_GAP_PARTS)
        return;
    char *text = alloc_format("gaps in the recording take %.0f%% of its time, which lowers the "
                              "percentages of a window that has one",
                              100 * (double)missing_ns / (double)length_ns);
    profile_warn_of_all(profile, text);
    free(text);
}

void excerpt_conclude(struct excerpt *excerpt)
{
    struct profile *profile = excerpt->profile;
    if (excerpt->has_run) {
        excerpt->run.start_ns = (uint64_t)profile->start_ns;
        profile_set_run(profile, &excerpt->run);
    }
    drop_earlier_findings(profile);
    mark_gaps(excerpt);
    if (excerpt->has_overlap)
        profile_warn_of_all(profile, "several recorders ran side by side, so peaks are of one at a "
                                     "time; give each service a folder of its own");
    if (excerpt->was_partial &&
        profile->processes.measured & (MEASURED_MEMORY | MEASURED_RESIDENT | MEASURED_GPU_MEMORY))
        profile_add_notice(profile, 0, NOTICE_INFO,
                           span_of("the run began earlier, so peaks are of this part alone, and "
                                   "can miss one that fell between two intervals"));
}
