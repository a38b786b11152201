#include "profile/query/events.h"

#include <inttypes.h>
#include <stdlib.h>

#include "profile/query/columns.h"
#include "profile/query/kills.h"
#include "profile/query/leaks.h"
#include "profile/query/scan.h"

/* Around a short event, so that the window has enough samples. */
#define SHORTEST_VIEW_NS (2 * NS_PER_S)

struct listing {
    struct events *events;
    struct scan scan;
};

static bool is_in_view(const struct scan *scan, const struct event *event)
{
    return (!scan->query.process || !event->process || event->process == scan->query.process) &&
           event->end_ns >= scan->basis.from_ns &&
           (event->start_ns <= scan->basis.to_ns || scan->basis.to_ns == scan->profile->now_ns);
}

/* Takes `text`. */
static void add(struct listing *listing, struct event event, char *text)
{
    if (!is_in_view(&listing->scan, &event)) {
        free(text);
        return;
    }
    event.text = text;
    if (!event.to_ns) {
        int64_t margin_ns = number_max(SHORTEST_VIEW_NS - (event.end_ns - event.start_ns), 0) / 2;
        event.from_ns = event.start_ns - margin_ns;
        event.to_ns = event.end_ns + margin_ns;
    }
    ARRAY_PUSH(listing->events->all, event);
}

static void add_logged(struct listing *listing)
{
    const struct profile *profile = listing->scan.profile;
    for (size_t i = 0; i < profile->events.all.count; i++) {
        const struct logged_event *logged = &profile->events.all.items[i];
        const struct process *process = profile_process(profile, logged->process);
        int64_t end_ns = logged->end_ns ?: process ? process->end_ns : 0;
        struct event event = {
            .kind = logged->kind,
            .start_ns = logged->start_ns,
            .end_ns = number_max(end_ns ?: profile->now_ns, logged->start_ns),
            .lasts = !end_ns,
            .is_alarming = logged->kind >= EVENT_DEADLOCK,
            .size = logged->size,
            .line_id = profile->code.frames.items[logged->frame].line,
            .process = logged->process,
        };
        if (is_in_view(&listing->scan, &event))
            add(listing, event, alloc_format("%s", logged->text));
    }
}

static void add_process(struct listing *listing, const struct member *member)
{
    const struct process *process = &member->process;
    struct event event = {.start_ns = process->start_ns,
                          .end_ns = process->start_ns,
                          .from_ns = process->start_ns,
                          .to_ns = process->start_ns + WINDOW_RECENT_NS,
                          .process = process->id};
    char *whole = profile_process_title(process), *title = profile_short_title(whole);
    free(whole);
    if (!process->age_ns)
        add(listing, event, alloc_format("process %" PRIu64 " started: %s", process->pid, title));
    bool killed = process->ending.fate == FATE_KILLED;
    event.start_ns = event.end_ns = event.to_ns = process->end_ns;
    event.from_ns = process->end_ns - WINDOW_RECENT_NS;
    event.is_alarming = killed && kills_is_alarming(process->ending);
    if (process->end_ns && !member->is_cut_off)
        add(listing, event,
            alloc_format("process %" PRIu64 " %s%s: %s", process->pid, killed ? "was " : "ended",
                         killed ? kills_describe(process->ending).text : "", title));
    free(title);
}

static void add_leaks(struct listing *listing, const struct leak_log *log)
{
    for (size_t i = 0; i < log->all.count; i++) {
        const struct logged_leak *entry = &log->all.items[i];
        const struct process *process = profile_process(listing->scan.profile, entry->process);
        /* An early recording does not say when a leak began. */
        int64_t last_ns =
            process && process->end_ns ? process->end_ns : listing->scan.profile->now_ns;
        if (!entry->start_ns && entry->state == LEAK_STOPPED)
            continue;
        int64_t start_ns = entry->start_ns ?: number_add(last_ns, -entry->leak.span_ns);
        add(listing,
            (struct event){.start_ns = start_ns,
                           .end_ns = number_min(number_add(start_ns, entry->leak.span_ns), last_ns),
                           .is_leak = !entry->leak.on_gpu,
                           .is_gpu_leak = entry->leak.on_gpu,
                           .is_alarming = entry->state != LEAK_STOPPED,
                           .line_id = entry->leak.line_id,
                           .process = entry->process},
            alloc_format("%s of %s in process %" PRIu64, leak_noun(&entry->leak),
                         cell_bytes((double)entry->leak.grown_bytes, false).text, entry->pid));
    }
}

static void add_loop_blocks(struct listing *listing)
{
    const struct profile *profile = listing->scan.profile;
    for (size_t i = 0; i < profile->blocks.count; i++) {
        const struct record_loop_block *block = &profile->blocks.items[i].record;
        add(listing,
            (struct event){.start_ns = (int64_t)block->start_ns,
                           .end_ns = (int64_t)(block->start_ns + block->duration_ns),
                           .line_id = model_charged_line(profile, (uint32_t)block->stack,
                                                         listing->scan.query.scope),
                           .process = (uint32_t)block->process},
            alloc_format("event loop blocked"));
    }
}

static int compare_events(const void *left, const void *right)
{
    const struct event *a = left, *b = right;
    return NUMBER_ORDER(a->start_ns, b->start_ns) ?: strcmp(a->text, b->text);
}

static void sort(struct events *events)
{
    if (events->all.count)
        qsort(events->all.items, events->all.count, sizeof *events->all.items, compare_events);
}

void events_query_log(struct events *events, const struct profile *profile,
                      const struct query *query)
{
    events_free(events);
    add_logged(&(struct listing){events, scan_start(profile, query)});
    sort(events);
}

void events_query(struct events *events, struct profile *profile, const struct query *query)
{
    events_query_log(events, profile, query);
    /* A JSON profile has no times for the rest. */
    if (profile->totals_only)
        return;
    const struct leak_log *leaks = leaks_log(profile, query->scope);
    struct listing listing = {events, scan_start(profile, query)};
    for (size_t i = 0; i < profile->processes.members.count; i++)
        add_process(&listing, profile->processes.members.items[i]);
    add_leaks(&listing, leaks);
    add_loop_blocks(&listing);
    sort(events);
}

void events_free(struct events *events)
{
    for (size_t i = 0; i < events->all.count; i++)
        free(events->all.items[i].text);
    free(events->all.items);
    *events = (struct events){0};
}

const char *events_link_word(const struct event *event)
{
    if (event->line_id && event->kind == EVENT_GPU_OOM)
        return " at ";
    if (!event->line_id || event->kind >= EVENT_DEADLOCK)
        return "";
    return event->kind ? ", most at " : " at ";
}

bool events_are_logged(const struct profile *profile)
{
    return profile->events.all.count > 0;
}
