#include "report/digest.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "base/calendar.h"
#include "base/text.h"
#include "profile/query/events.h"
#include "profile/query/kills.h"
#include "profile/query/tasks.h"
#include "profile/query/unattributed.h"
#include "report/extent.h"
#include "report/page.h"

#define MAX_TRENDS 5000
#define MAX_ALERTS 10
#define MAX_EVENTS_OF_KIND 12
#define MAX_TYPES 2
#define MAX_TITLES 8
#define MAX_TITLE_WIDTH 80

static void remark(struct digest *digest, enum remark_kind kind, char *text)
{
    ARRAY_PUSH(digest->remarks, (struct remark){.kind = kind, .text = text});
}

static void set_topic(struct digest *digest, enum remark_topic topic, uint32_t line_id)
{
    digest->remarks.items[digest->remarks.count - 1].topic = topic;
    digest->remarks.items[digest->remarks.count - 1].line_id = line_id;
}

static void extend(struct digest *digest, char *more)
{
    char **text = &digest->remarks.items[digest->remarks.count - 1].text;
    char *longer = alloc_format("%s%s", *text, more);
    free(*text);
    free(more);
    *text = longer;
}

static void remark_on_run(struct digest *digest, const struct query *query)
{
    const struct summary *summary = &digest->summary;
    struct run run = profile_run(digest->profile);
    size_t processes = query->process ? 1 : run.processes;
    char *extent = extent_notice(digest->profile, query, &summary->basis);
    if (extent)
        remark(digest, REMARK_WARNING, extent);
    remark(digest, REMARK_FIGURES,
           alloc_format("%s, %zu process%s",
                        cell_duration(summary->basis.to_ns - summary->basis.from_ns).text,
                        processes, processes == 1 ? "" : "es"));
    if (*summary->python)
        extend(digest, alloc_format(", CPython %s", summary->python));
    extend(digest,
           alloc_format(", %" PRId64 " samples", summary->basis.total.values[METRIC_SAMPLES]));
    if (run.exited && WIFSIGNALED(run.wait_status))
        extend(digest, alloc_format(", killed by signal %d", WTERMSIG(run.wait_status)));
    else if (run.exited && WEXITSTATUS(run.wait_status))
        extend(digest, alloc_format(", exit code %d", WEXITSTATUS(run.wait_status)));
    if (run.calendar_offset_ns && run.now_ns)
        remark(digest, REMARK_FIGURES,
               alloc_format(
                   "%s", calendar_format_span(
                             (struct calendar_span){summary->basis.from_ns + run.calendar_offset_ns,
                                                    summary->basis.to_ns + run.calendar_offset_ns})
                             .text));
}

struct title_count {
    const char *title;
    uint64_t first_pid;
    size_t count;
};

/* The titles that processes chose for themselves. */
static void remark_on_titles(struct digest *digest, const struct query *query)
{
    struct title_count titles[MAX_TITLES];
    size_t count = 0, left_out = 0;
    for (size_t i = 0; i < profile_process_count(digest->profile); i++) {
        const struct process *process = profile_process_at(digest->profile, i);
        if (!process->title || (query->process && process->id != query->process))
            continue;
        size_t at = 0;
        while (at < count && strcmp(titles[at].title, process->title) != 0)
            at++;
        if (at < count)
            titles[at].count++;
        else if (count < MAX_TITLES)
            titles[count++] = (struct title_count){process->title, process->pid, 1};
        else
            left_out++;
    }
    if (count)
        remark(digest, REMARK_FIGURES, alloc_format("Titles:"));
    for (size_t i = 0; i < count; i++) {
        struct span head = text_head(span_of(titles[i].title), MAX_TITLE_WIDTH);
        extend(digest, alloc_format("%s %.*s%s", i ? "," : "", (int)head.size, titles[i].title,
                                    titles[i].title[head.size] ? "..." : ""));
        extend(digest, titles[i].count > 1
                           ? alloc_format(" (%zu processes)", titles[i].count)
                           : alloc_format(" (pid %" PRIu64 ")", titles[i].first_pid));
    }
    if (left_out)
        extend(digest, alloc_format(" and %zu more", left_out));
}

static void remark_on_costs(struct digest *digest)
{
    const struct summary *summary = &digest->summary;
    const struct basis *basis = &summary->basis;
    const int64_t *total = basis->total.values;
    remark(digest, REMARK_FIGURES,
           alloc_format("CPU %.0f%% (python %.0f, native %.0f, system %.0f)",
                        basis_percent(basis, cost_cpu(&basis->total)),
                        basis_percent(basis, total[METRIC_PYTHON]),
                        basis_percent(basis, total[METRIC_NATIVE]),
                        basis_percent(basis, total[METRIC_SYSTEM])));
    if (basis->measured & MEASURED_GPU)
        extend(digest, alloc_format(", GPU %s%.0f%%", gpu_use_mark(summary),
                                    basis_percent(basis, total[METRIC_GPU])));
    if (basis->measured & MEASURED_COPY)
        extend(digest, alloc_format(", copy %s/s",
                                    cell_bytes(basis_rate(basis, total[METRIC_COPY]), false).text));
    extend(digest, alloc_format(", overhead %.1f%%", basis_percent(basis, total[METRIC_OVERHEAD])));
    if (!summary->peak_bytes)
        return;
    remark(digest, REMARK_MEMORY,
           alloc_format("%s %s, peak %s", basis->measured & MEASURED_MEMORY ? "Memory" : "Resident",
                        cell_bytes((double)summary->memory_bytes, false).text,
                        cell_bytes((double)summary->peak_bytes, false).text));
    if (summary->limit_bytes && summary->memory_is_rss)
        extend(digest,
               alloc_format(", limit %s", cell_bytes((double)summary->limit_bytes, false).text));
    if (!profile_run(digest->profile).totals_only)
        extend(digest,
               alloc_format(", growth %s/s", cell_bytes(summary->growth_bytes_per_s, true).text));
}

static void remark_on_gpu(struct digest *digest, const struct query *query)
{
    char *figures[] = {digest_gpu_idle(digest, query), digest_gpu_memory(digest)};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        if (figures[i])
            remark(digest, REMARK_FIGURES, figures[i]);
    struct gpu_failures failures = gpu_use_failures(digest->profile, query);
    char *failure = digest_gpu_failure(digest, &failures);
    if (!failure)
        return;
    remark(digest, REMARK_WARNING, failure);
    set_topic(digest, TOPIC_GENERAL, failures.line_id);
}

static void remark_on_kills(struct digest *digest, const struct query *query, bool alarming)
{
    char *text = kills_notice(digest->profile, query, alarming);
    if (text)
        remark(digest, alarming ? REMARK_WARNING : REMARK_FIGURES, text);
}

static void remark_on_alerts(struct digest *digest, const struct query *query)
{
    leak_stories_query(&digest->leaks, digest->profile, query);
    for (size_t i = 0; i < digest->leaks.all.count && i < MAX_ALERTS; i++) {
        const struct leak_story *story = &digest->leaks.all.items[i];
        struct place place = profile_line(digest->profile, story->leak.line_id);
        char *where = page_where(&place);
        bool stopped = story->state == LEAK_STOPPED;
        remark(digest, stopped ? REMARK_FIGURES : REMARK_WARNING,
               stopped ? alloc_format("%s%s %s", story->leak.on_gpu ? "GPU memory at " : "", where,
                                      leak_story_course(story).text)
                       : alloc_format("%s at %s, %s", leak_noun(&story->leak), where,
                                      leak_story_course(story).text));
        set_topic(digest, TOPIC_LEAK, story->leak.line_id);
        if (story->types.count)
            extend(digest,
                   alloc_format(": %s", leak_story_types(story, digest->profile, MAX_TYPES).text));
        free(where);
    }
    if (digest->leaks.all.count > MAX_ALERTS)
        digest->remarks_left_out = digest->leaks.all.count - MAX_ALERTS;
    struct loop_block blocks[MAX_ALERTS];
    size_t count = tasks_loop_blocks(digest->profile, query, blocks, COUNT_OF(blocks));
    for (size_t i = 0; i < count; i++) {
        struct place place = profile_line(digest->profile, blocks[i].line_id);
        char *where = page_where(&place);
        remark(digest, REMARK_WARNING,
               alloc_format("%s blocked the event loop %" PRIu64 " time%s, at most for %s", where,
                            blocks[i].count, blocks[i].count == 1 ? "" : "s",
                            cell_duration(blocks[i].longest_ns).text));
        set_topic(digest, TOPIC_LOOP, blocks[i].line_id);
        free(where);
    }
}

static bool is_among_largest(const struct events *events, const struct event *event)
{
    size_t larger = 0;
    for (const struct event *other = events->all.items;
         other < events->all.items + events->all.count && larger < MAX_EVENTS_OF_KIND; other++)
        larger += other->kind == event->kind &&
                  (other->size > event->size || (other->size == event->size && other > event));
    return larger < MAX_EVENTS_OF_KIND;
}

/* Hangs and gaps come before the leaks; jumps come last, and are no cause for alarm. */
static void remark_on_events(struct digest *digest, const struct query *query, bool alarming)
{
    struct events events = {0};
    events_query_log(&events, digest->profile, query);
    size_t left_out = 0;
    for (size_t i = 0; i < events.all.count; i++) {
        const struct event *event = &events.all.items[i];
        if (event->is_alarming != alarming)
            continue;
        /* Only the last of those goes with the snapshot, and it has a remark of its own. */
        if (event->kind == EVENT_GPU_OOM)
            continue;
        if (!is_among_largest(&events, event)) {
            left_out++;
            continue;
        }
        struct place place = profile_line(digest->profile, event->line_id);
        char *where = page_where(&place);
        int64_t time_ns = event->start_ns + profile_run(digest->profile).calendar_offset_ns;
        remark(digest, alarming ? REMARK_WARNING : REMARK_FIGURES,
               alloc_format("%s, for %s: %s%s%s", calendar_format(time_ns, CALENDAR_FULL).text,
                            cell_duration(event->end_ns - event->start_ns).text, event->text,
                            events_link_word(event), *events_link_word(event) ? where : ""));
        set_topic(digest, TOPIC_EVENT, 0);
        free(where);
    }
    if (left_out) {
        remark(
            digest, REMARK_FIGURES,
            alloc_format("and %zu smaller events, which the screen and the JSON have", left_out));
        set_topic(digest, TOPIC_EVENT, 0);
    }
    events_free(&events);
}

static void remark_on_trust(struct digest *digest, const struct query *query, bool omits_errors)
{
    static const struct {
        unsigned flag;
        const char *text;
    } caveats[] = {
        {STATUS_SIGNAL_FREE,
         "signal-free mode: Python and native time are told apart less exactly"},
        {STATUS_JIT, "the JIT is on: time can land on earlier lines"},
        {STATUS_RATE_LOWERED, "the sampling rate was lowered under load"},
    };
    const struct summary *summary = &digest->summary;
    char *unattributed = unattributed_notice(digest->profile, query);
    if (unattributed)
        remark(digest, REMARK_WARNING, unattributed);
    char *scaling = gpu_use_scaling(summary);
    if (scaling)
        remark(digest, REMARK_WARNING, scaling);
    for (size_t i = 0; i < COUNT_OF(caveats); i++)
        if (summary->flags & caveats[i].flag)
            remark(digest, REMARK_WARNING, alloc_format("%s", caveats[i].text));
    if (summary->dropped_samples)
        remark(digest, REMARK_WARNING,
               alloc_format("dropped samples: %" PRIu64, summary->dropped_samples));
    for (int kind = omits_errors ? NOTICE_WARNING : NOTICE_ERROR; kind >= NOTICE_INFO; kind--) {
        for (size_t i = 0; i < profile_notice_count(digest->profile); i++) {
            const struct notice *notice = profile_notice_at(digest->profile, i);
            if (number_within(notice->kind, NOTICE_INFO, NOTICE_ERROR) != kind)
                continue;
            remark(digest, REMARK_WARNING, alloc_format("%s", notice->text));
            set_topic(digest, kind == NOTICE_INFO ? TOPIC_HINT : TOPIC_GENERAL, 0);
        }
    }
}

static void fill_active_trends(struct table *table, const struct profile *profile)
{
    struct row **active = alloc_zeroed(MAX_TRENDS, sizeof(void *));
    size_t count = 0;
    for (size_t i = 0; i < table->count && count < MAX_TRENDS; i++)
        if (table->rows[i]->active)
            active[count++] = table->rows[i];
    table_fill_trends(table, profile, active, count, COLUMN_TREND_POINTS);
    free(active);
}

static void keep_files_worth_showing(struct digest *digest)
{
    struct table *files = &digest->files;
    size_t kept = 0;
    for (size_t i = 0; i < files->count; i++) {
        struct row *file = files->rows[i];
        bool worth = file->active && file->place.yours;
        for (size_t j = 0; !worth && j < digest->lines.count; j++)
            worth =
                digest->lines.rows[j]->active && digest->lines.rows[j]->place.file_id == file->id;
        if (worth)
            files->rows[kept++] = file;
    }
    files->count = kept;
}

void digest_make(struct digest *digest, struct profile *profile,
                 const struct report_options *options, size_t trend_points)
{
    const struct query *query = &options->query;
    *digest = (struct digest){
        .profile = profile,
        .statements.profile = profile,
        .title = profile_command_text(profile_run(profile).command),
    };
    summary_query(&digest->summary, profile, query, trend_points);
    table_query(&digest->lines, profile, query, TABLE_LINES);
    table_query(&digest->files, profile, query, TABLE_FILES);
    table_query(&digest->functions, profile, query, TABLE_FUNCTIONS);
    fill_active_trends(&digest->lines, profile);
    fill_active_trends(&digest->functions, profile);
    keep_files_worth_showing(digest);
    peak_query(&digest->peak, profile, query, MOMENT_RSS_PEAK);
    digest_add_gpu_sections(digest, query);
    remark_on_run(digest, query);
    remark_on_titles(digest, query);
    if (digest->summary.basis.measured)
        remark_on_costs(digest);
    remark_on_gpu(digest, query);
    remark_on_kills(digest, query, false);
    remark_on_kills(digest, query, true);
    remark_on_events(digest, query, true);
    remark_on_alerts(digest, query);
    remark_on_trust(digest, query, options->omits_errors);
    remark_on_events(digest, query, false);
}

void digest_free(struct digest *digest)
{
    for (size_t i = 0; i < digest->remarks.count; i++)
        free(digest->remarks.items[i].text);
    free(digest->remarks.items);
    free(digest->title);
    peak_free(&digest->peak);
    for (size_t i = 0; i < digest->gpu_section_count; i++) {
        free(digest->gpu_sections[i].title);
        peak_free(&digest->gpu_sections[i].peak);
    }
    free(digest->leaks.all.items);
    table_free(&digest->lines);
    table_free(&digest->files);
    table_free(&digest->functions);
    statements_free(&digest->statements);
}

bool digest_has_yours(const struct digest *digest)
{
    for (size_t i = 0; i < digest->lines.count; i++)
        if (digest->lines.rows[i]->place.yours)
            return true;
    return false;
}

bool digest_reduces(const struct digest *digest, const struct row *file, bool asked)
{
    return asked || !file->place.yours || profile_run(digest->profile).totals_only;
}

const char *digest_source_note(const struct digest *digest, const struct row *file)
{
    static const char *const notes[] = {
        [SOURCE_PRESENT] = "",
        [SOURCE_MISSING] = "source not available",
        [SOURCE_EDITED] = "edited since the program started, so lines may not match",
        [SOURCE_TOO_LARGE] = "source too large to keep",
    };
    bool has_none = file->place.kind != FRAME_PYTHON;
    return has_none ? "" : notes[profile_source(digest->profile, file->id).state];
}
