/* Any bytes as a stream, and then every query and writer on what was accepted. */
#include <stdlib.h>

#include "profile/feed/encoder.h"
#include "profile/feed/excerpt.h"
#include "profile/model/marks.h"
#include "profile/query/change.h"
#include "profile/query/detail.h"
#include "profile/query/diff.h"
#include "profile/query/events.h"
#include "profile/query/labels.h"
#include "profile/query/tasks.h"
#include "report/diff_report.h"
#include "report/format.h"

static void look_at(struct profile *profile, struct query query)
{
    struct table table = {0};
    struct detail detail = {0};
    struct tasks tasks = {0};
    struct label_table labels = {0};
    table_query(&table, profile, &query, TABLE_PROCESSES);
    table_fill_trends(&table, profile, table.rows, table.count, COLUMN_TREND_POINTS);
    table_query(&table, profile, &query, TABLE_LINES);
    if (table.count)
        detail_query(&detail, profile, &query, table.rows[0]->id, COLUMN_TREND_POINTS);
    tasks_query(&tasks, profile, &query);
    labels_query(&labels, profile, &query, LABEL_PER_CALL);
    struct events events = {0};
    struct change change = {0};
    events_query(&events, profile, &query);
    change_query(&change, profile, &query);
    events_free(&events);
    free(change.lines.items);
    labels_table_free(&labels);
    table_free(&table);
    detail_free(&detail);
    tasks_free(&tasks);
}

static void write_reports(struct profile *profile, size_t choice)
{
    struct report_options options = report_defaults(profile);
    options.reduced = true;
    FILE *out = fopen("/dev/null", "we");
    if (!out)
        abort();
    format_at(choice % format_count())->write(out, profile, &options);
    report_short(out, profile, &options);
    struct diff diff;
    diff_make(&diff, profile, profile);
    (choice % 2 ? diff_report_json : diff_report_text)(out, &diff, &options);
    diff_free(&diff);
    fclose(out);
}

/* What one collector accepts, it must pass on in a form that the next accepts. */
static void relay(struct profile *profile)
{
    struct profile *copy = profile_new(NULL);
    struct feed *feed = feed_new(copy, NULL, NULL);
    struct encoder *encoder = encoder_new(profile);
    struct buffer bytes = {0};
    struct error error;
    encoder_write(encoder, &bytes, SIZE_MAX);
    if (!feed_bytes(feed, buffer_span(&bytes), &error)) {
        fprintf(stderr, "%s\n", error.message);
        abort();
    }
    buffer_free(&bytes);
    encoder_free(encoder);
    feed_free(feed);
    profile_free(copy);
}

/* Twice over, as from two recorders of a folder. */
static void read_as_excerpt(struct span stream)
{
    struct profile *profile = profile_new(NULL);
    struct excerpt *excerpt =
        excerpt_new(profile, &(struct excerpt_plan){.span = EXCERPT_ALL_TIME});
    for (int i = 0; i < 2; i++) {
        struct feed *feed = feed_new(profile, NULL, NULL);
        struct error error;
        excerpt_begin_stream(excerpt, feed, NULL);
        feed_bytes(feed, stream, &error);
        feed_close(feed, 0);
        excerpt_end_stream(excerpt);
        feed_free(feed);
    }
    if (excerpt_finish(excerpt))
        look_at(profile, query_default(profile));
    profile_free(profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct profile *profile = profile_new(NULL);
    struct feed *feed = feed_new(profile, NULL, NULL);
    struct error error;
    feed_bytes(feed, (struct span){data, size / 2}, &error);
    feed_bytes(feed, (struct span){data + size / 2, size - size / 2}, &error);
    look_at(profile, (struct query){.window = WINDOW_RECENT, .scope = SCOPE_ALL, .process = 1});
    look_at(profile, (struct query){.label = 1});
    feed_close(feed, 0);
    feed_free(feed);
    look_at(profile, query_default(profile));
    write_reports(profile, size);
    struct place place = profile_line(profile, (uint32_t)size % 8);
    if (place.file_id && place.kind == FRAME_PYTHON)
        marks_toggle(profile, place.file_id, !place.yours);
    relay(profile);
    profile_free(profile);
    read_as_excerpt((struct span){data, size});
    return 0;
}
