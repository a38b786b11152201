#include <criterion/criterion.h>

#include "profile/feed/encoder.h"
#include "profile/model/collect.h"
#include "profile/query/detail.h"
#include "profile/query/resident.h"
#include "report/diff_report.h"
#include "report/json.h"
#include "tests/unit/actor.h"
#include "tests/unit/rendering.h"

#define WITH_RESIDENT (MEASURED_TIME | MEASURED_MEMORY | MEASURED_RESIDENT)
#define LIBRARY_MB 10

static struct profile *profile;

static void set_up(void)
{
    profile = profile_new(NULL);
}

static void tear_down(void)
{
    profile_free(profile);
}

TestSuite(resident, .init = set_up, .fini = tear_down);

static struct actor start(struct casting casting)
{
    casting.measured = WITH_RESIDENT;
    struct actor actor = actor_start(profile, casting);
    actor.status.rss_bytes = actor.status.library_bytes = LIBRARY_MB * MB;
    return actor;
}

/* The stack and the process both grow by `mb`, in the next tenth of a second. */
static void touch(struct actor *actor, const char *frames, int64_t mb)
{
    ACTOR_HOLD(actor, actor_stack(actor, frames), [METRIC_RESIDENT] = mb * MB);
    actor->status.rss_bytes += (uint64_t)(mb * MB);
    actor_tick(actor, 100);
}

static void idle(struct actor *actor, int seconds)
{
    for (int i = 0; i < 10 * seconds; i++)
        actor_tick(actor, 100);
}

static struct summary summary_of(const struct profile *of, uint32_t process)
{
    struct summary summary;
    struct query query = query_default(of);
    query.process = process;
    summary_query(&summary, of, &query, 0);
    return summary;
}

#define EXPECT_MB(bytes, mb) cr_expect_eq(bytes, (mb)*MB, "it is %.1f MB", (double)(bytes) / MB)

#define EXPECT_LINE(of, line, resident, highest, at_peak)                                          \
    do {                                                                                           \
        struct row row = row_at(of, SCOPE_YOURS, "/a.py", line);                                   \
        EXPECT_MB(row.cost.values[METRIC_RESIDENT], resident);                                     \
        EXPECT_MB(row.resident_peak_bytes, highest);                                               \
        EXPECT_MB(row.cost.values[METRIC_AT_PEAK], at_peak);                                       \
    } while (0)

/* Line 1 alone holds 300 MB; later lines 2 and 3 hold 400 MB together, and 3 lets go. */
static struct actor two_summits(void)
{
    struct actor actor = start((struct casting){0});
    touch(&actor, "/a.py:1:f", 300);
    touch(&actor, "/a.py:1:f", -300);
    touch(&actor, "/a.py:8:main;/a.py:2:f", 150);
    ACTOR_HOLD(&actor, actor_stack(&actor, "/a.py:3:f"), [METRIC_FIRST_TOUCHED] = 200 * MB,
               [METRIC_RESIDENT] = 200 * MB);
    actor.status.rss_bytes += 200 * MB;
    touch(&actor, "/a.py:9:main;/a.py:2:f", 50);
    actor.status.kept_bytes = 30 * MB;
    actor.status.rss_bytes += 34 * MB;
    touch(&actor, "/a.py:3:f", -200);
    return actor;
}

static void expect_two_summits(struct profile *of)
{
    EXPECT_LINE(of, 1, 0, 300, 0);
    EXPECT_LINE(of, 2, 200, 200, 200);
    EXPECT_LINE(of, 3, 0, 200, 200);
    struct row third = row_at(of, SCOPE_YOURS, "/a.py", 3);
    cr_expect(third.active && row_is_first_touch(&third, true) &&
              !row_is_first_touch(&third, false));
    struct summary summary = summary_of(of, 0);
    EXPECT_MB(summary.memory_bytes, 244);
    EXPECT_MB(summary.peak_bytes, 410);
    EXPECT_MB(summary.rss.lines, 200);
    EXPECT_MB(summary.rss.library, LIBRARY_MB);
    EXPECT_MB(summary.rss.kept, 30);
    EXPECT_MB(rss_unexplained(&summary.rss), 4);
}

Test(resident, the_peak_is_what_lines_held_together_even_after_a_kill)
{
    struct actor actor = two_summits();
    actor_vanish(&actor);
    expect_two_summits(profile);
}

static struct profile *relayed_copy(struct profile *of)
{
    struct profile *copy = profile_new(NULL);
    struct encoder *encoder = encoder_new(of);
    struct feed *feed = feed_new(copy, NULL, NULL);
    struct buffer bytes = {0};
    struct error error;
    cr_assert(encoder_write(encoder, &bytes, SIZE_MAX));
    cr_assert(feed_bytes(feed, buffer_span(&bytes), &error), "%s", error.message);
    buffer_free(&bytes);
    feed_free(feed);
    encoder_free(encoder);
    return copy;
}

static struct profile *copy_through_json(struct profile *of)
{
    struct profile *copy = profile_new(NULL);
    struct report_options options = report_defaults(of);
    struct error error;
    FILE *file = tmpfile();
    cr_assert(json_write_profile(file, of, &options));
    rewind(file);
    cr_assert(json_read_profile(copy, file, &error), "%s", error.message);
    fclose(file);
    return copy;
}

Test(resident, a_viewer_and_a_json_file_have_the_same_figures)
{
    struct actor actor = two_summits();
    profile_set_limit(profile, 1, 512 * MB, 7);
    actor_tick(&actor, 100);
    actor_exit(&actor);
    struct profile *copies[] = {relayed_copy(profile), copy_through_json(profile)};
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        expect_two_summits(copies[i]);
        EXPECT_MB(summary_of(copies[i], 0).limit_bytes, 512);
        profile_free(copies[i]);
    }
}

Test(resident, a_window_shows_what_is_held_and_by_which_caller)
{
    struct actor actor = two_summits();
    idle(&actor, 30);
    struct query query = query_default(profile);
    query.window = WINDOW_RECENT;
    struct table table = {0};
    for (int with_sums = 0; with_sums < 2; with_sums++) {
        table_query(&table, profile, &query, TABLE_LINES);
        cr_assert_eq(table.count, 1);
        EXPECT_MB(row_in(&table, "/a.py", 2).cost.values[METRIC_RESIDENT], 200);
        EXPECT_MB(table.basis.total.values[METRIC_AT_PEAK], 400);
        query_keep_sums(profile);
    }
    struct detail detail = {0};
    detail_query(&detail, profile, &query, table.rows[0]->id, 0);
    EXPECT_MB(row_in(&detail.callers, "/a.py", 8).cost.values[METRIC_RESIDENT], 150);
    EXPECT_MB(row_in(&detail.callers, "/a.py", 9).cost.values[METRIC_AT_PEAK], 50);
    detail_free(&detail);

    touch(&actor, "/a.py:9:main;/a.py:2:f", 500);
    idle(&actor, 1);
    query = (struct query){WINDOW_RANGE, ACTOR_EPOCH_NS + 10 * NS_PER_S,
                           .to_ns = ACTOR_EPOCH_NS + 20 * NS_PER_S};
    table_query(&table, profile, &query, TABLE_LINES);
    EXPECT_MB(row_in(&table, "/a.py", 2).cost.values[METRIC_RESIDENT], 200);
    EXPECT_MB(row_in(&table, "/a.py", 2).cost.values[METRIC_AT_PEAK], 700);
    table_free(&table);
    actor_exit(&actor);
}

Test(resident, a_rise_within_an_interval_counts_and_so_does_the_kernels_mark)
{
    struct actor actor = start((struct casting){0});
    touch(&actor, "/a.py:1:f", 20);
    ACTOR_HOLD(&actor, actor_stack(&actor, "/a.py:1:f"), [METRIC_RESIDENT_RISE] = 50 * MB);
    actor.status.rss_peak_bytes = 80 * MB;
    actor_tick(&actor, 100);
    actor_exit(&actor);
    EXPECT_LINE(profile, 1, 20, 70, 20);
    EXPECT_MB(summary_of(profile, 0).peak_bytes, 80);
}

Test(resident, one_more_page_does_not_hide_the_lines_of_the_peak)
{
    struct actor actor = start((struct casting){0});
    touch(&actor, "/a.py:1:f", 400);
    actor.status.kept_bytes = 400 * MB;
    actor.status.rss_bytes += 400 * MB;
    touch(&actor, "/a.py:1:f", -400);
    touch(&actor, "/a.py:2:f", 1);
    EXPECT_LINE(profile, 1, 0, 400, 400);
    EXPECT_MB(summary_of(profile, 0).peak_bytes, 411);
    touch(&actor, "/a.py:2:f", 50);
    EXPECT_LINE(profile, 1, 0, 400, 0);
    actor_exit(&actor);
}

Test(resident, pages_that_find_their_line_late_are_part_of_the_peak)
{
    struct actor actor = start((struct casting){0});
    actor.status.rss_bytes += 400 * MB;
    actor_tick(&actor, 100);
    actor.status.rss_bytes -= 400 * MB + 4096;
    touch(&actor, "/a.py:1:f", 400);
    EXPECT_LINE(profile, 1, 400, 400, 400);
    EXPECT_MB(summary_of(profile, 0).peak_bytes, 410);
    actor_exit(&actor);
}

static struct actor fork_from(const struct actor *parent, uint64_t pid)
{
    int64_t start_ms = (parent->now_ns - ACTOR_EPOCH_NS) / NS_PER_MS;
    struct actor child = start((struct casting){pid, 100, .start_ms = start_ms});
    child.status.library_bytes = 0;
    child.status.rss_bytes = child.status.shared_bytes = parent->status.rss_bytes;
    return child;
}

Test(resident, shared_pages_count_once_and_workers_release_theirs)
{
    struct actor parent = start((struct casting){0});
    touch(&parent, "/a.py:1:f", 100);
    struct actor workers[] = {fork_from(&parent, 101), fork_from(&parent, 102)};
    for (size_t i = 0; i < COUNT_OF(workers); i++)
        touch(&workers[i], "/a.py:2:f", 30);
    EXPECT_MB(summary_of(profile, 0).memory_bytes, 170);
    struct summary one = summary_of(profile, 2);
    cr_expect(one.memory_bytes == 140 * MB && one.rss.shared == 110 * MB);
    EXPECT_MB(rss_unexplained(&one.rss), 0);
    idle(&parent, 1);
    for (size_t i = 0; i < COUNT_OF(workers); i++)
        actor_exit(&workers[i]);
    actor_exit(&parent);
    EXPECT_LINE(profile, 1, 100, 100, 100);
    EXPECT_LINE(profile, 2, 0, 60, 60);
    struct summary all = summary_of(profile, 0);
    cr_expect(all.memory_bytes == 110 * MB && all.peak_bytes == 170 * MB);
}

Test(resident, a_daemon_inherits_the_shared_pages_and_its_dead_parent_makes_no_peak)
{
    struct actor parent = start((struct casting){0});
    touch(&parent, "/a.py:1:f", 100);
    struct actor daemon = fork_from(&parent, 101);
    daemon.status.rss_bytes = daemon.status.shared_bytes = 5 * MB;
    actor_tick(&daemon, 100);
    actor_exit(&parent);
    touch(&daemon, "/a.py:2:f", 80);
    idle(&daemon, 3);
    struct summary summary = summary_of(profile, 0);
    EXPECT_MB(summary.memory_bytes, 85);
    EXPECT_MB(summary.rss.library, 5);
    EXPECT_MB(summary.peak_bytes, 110);
    touch(&daemon, "/a.py:2:f", 80);
    EXPECT_LINE(profile, 1, 0, 100, 0);
    EXPECT_LINE(profile, 2, 160, 160, 160);
    actor_exit(&daemon);
}

Test(resident, a_resumed_process_restates_its_pages)
{
    struct actor lost = start((struct casting){.key = 7});
    touch(&lost, "/a.py:1:f", 100);
    struct actor back = start((struct casting){.key = 7, .start_ms = 100});
    touch(&back, "/a.py:1:f", 120);
    actor_vanish(&lost);
    EXPECT_LINE(profile, 1, 120, 120, 120);
    EXPECT_MB(summary_of(profile, 0).peak_bytes, 130);
    actor_exit(&back);
}

Test(resident, a_limit_is_shown_only_if_all_in_view_share_it)
{
    struct actor first = start((struct casting){0}), second = fork_from(&first, 101);
    profile_set_limit(profile, 1, 512 * MB, 7);
    profile_set_limit(profile, 2, 512 * MB, 9);
    EXPECT_MB(summary_of(profile, 0).limit_bytes, 0);
    EXPECT_MB(summary_of(profile, 2).limit_bytes, 512);
    profile_set_limit(profile, 2, 512 * MB, 7);
    EXPECT_MB(summary_of(profile, 0).limit_bytes, 512);
    actor_exit(&second);
    actor_exit(&first);
}

static double seconds_to_limit(void)
{
    struct query query = query_default(profile);
    struct summary summary = summary_of(profile, 0);
    return (double)resident_time_to_limit(profile, &query, &summary) / (double)NS_PER_S;
}

Test(resident, only_steady_growth_has_a_time_to_the_limit)
{
    struct actor actor = start((struct casting){0});
    profile_set_limit(profile, 1, 1010 * MB, 7);
    idle(&actor, 15);
    touch(&actor, "/a.py:1:f", 300);
    idle(&actor, 1);
    cr_expect_eq(seconds_to_limit(), 0, "one step is no trend");
    idle(&actor, 15);
    for (int i = 1; i <= 200; i++) {
        touch(&actor, "/a.py:2:f", 1);
        if (i == 40 || i == 200)
            cr_expect_float_eq(seconds_to_limit(), (700 - i) / 10.0, 3, "%f", seconds_to_limit());
    }
    idle(&actor, 4);
    cr_expect_eq(seconds_to_limit(), 0, "it has stopped");
    actor_exit(&actor);
}

#define EXPECT_IN(text, part) cr_expect(strstr(text, part), "no '%s' in:\n%s", part, text)

Test(resident, the_report_adds_up_the_peak_and_names_its_lines_and_callers)
{
    struct actor actor = two_summits();
    actor.status.rss_peak_bytes = 425 * MB;
    actor_tick(&actor, 100);
    actor_exit(&actor);
    char *text = render(profile, "text", NULL, NULL);
    EXPECT_IN(text, "Resident at the peak: 425 MB, after 400 ms\n"
                    "400 MB on lines, 10 MB interpreter and libraries, 0 MB kept by an allocator, "
                    "0 MB unexplained, 15 MB outside any sample\n"
                    "    200 MB  a.py:2\n"
                    "              150 MB from a.py:8 main\n"
                    "              50 MB from a.py:9 main\n"
                    "    200 MB  first touched by a.py:3\n"
                    "\n"
                    "Resident at the end: 244 MB\n"
                    "200 MB on lines, 10 MB interpreter and libraries, 30 MB kept by an allocator, "
                    "4.0 MB unexplained\n"
                    "    200 MB  a.py:2\n");
    free(text);
    size_t size;
    struct report_options options = report_defaults(profile);
    FILE *brief = open_memstream(&text, &size);
    cr_assert(report_brief(brief, profile, &options) && fclose(brief) == 0);
    EXPECT_IN(text, "At the peak:    200 MB  a.py:2\n");
    free(text);
}

static struct profile *run_that_touches(int64_t mb, unsigned measured)
{
    struct profile *run = profile_new(NULL);
    struct actor actor = actor_start(run, (struct casting){.measured = measured});
    actor.status.rss_bytes = LIBRARY_MB * MB;
    touch(&actor, "/a.py:1:f", mb);
    touch(&actor, "/a.py:1:f", -mb);
    actor_exit(&actor);
    return run;
}

Test(resident, the_gate_judges_the_peak_rss_where_both_runs_have_it)
{
    struct profile *small = run_that_touches(40, WITH_RESIDENT);
    struct profile *near = run_that_touches(45, WITH_RESIDENT);
    struct profile *large = run_that_touches(800, WITH_RESIDENT);
    struct profile *old = run_that_touches(0, MEASURED_TIME | MEASURED_MEMORY);
    struct diff diff;
    enum diff_measure which;
    diff_make(&diff, small, large);
    cr_expect(diff_exceeds(&diff, 50, &which) && which == DIFF_RSS_PEAK);
    cr_expect_eq(diff.lines.items[0].changes[DIFF_RSS_PEAK].after, 800 * MB);
    diff_free(&diff);
    diff_make(&diff, small, near);
    cr_expect(!diff_exceeds(&diff, 1, &which));
    diff_free(&diff);
    diff_make(&diff, old, large);
    struct diff_text text = diff_describe(DIFF_RSS_PEAK, &diff.totals[DIFF_RSS_PEAK]);
    cr_expect(!diff_exceeds(&diff, 50, &which) && diff_is_shown(&diff.totals[DIFF_RSS_PEAK]));
    cr_expect(!strcmp(text.before, "-") && !strcmp(text.after, "810 MB") && !text.change[0]);
    diff_free(&diff);
    struct profile *all[] = {small, near, large, old};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        profile_free(all[i]);
}
