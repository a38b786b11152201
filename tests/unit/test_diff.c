#include <criterion/criterion.h>

#include "profile/model/collect.h"
#include "profile/query/diff.h"
#include "report/diff_report.h"
#include "tests/unit/actor.h"

struct spending {
    int line;
    const char *function;
    int64_t cpu_ms, mb;
};

static struct profile *profile_of(const char *file, const char *source, const struct spending *rows)
{
    struct profile *profile = profile_new(NULL);
    struct actor actor = actor_start(profile, (struct casting){0});
    for (; rows->line; rows++) {
        char *frame = alloc_format("%s:%d:%s", file, rows->line, rows->function);
        ACTOR_SPEND(&actor, actor_stack(&actor, frame), [METRIC_PYTHON] = rows->cpu_ms * NS_PER_MS,
                    [METRIC_SAMPLES] = rows->cpu_ms / 10, [METRIC_LIVE] = rows->mb * MB);
        free(frame);
    }
    actor_tick(&actor, 10000);
    actor_exit(&actor);
    struct source_request request;
    if (source && profile_next_source_request(profile, &request))
        profile_set_source(profile, request.file_id, SOURCE_PRESENT, span_of(source));
    return profile;
}

#define PROFILE(file, source, ...) profile_of(file, source, (struct spending[]){__VA_ARGS__, {0}})

static struct diff diff;

static void tear_down(void)
{
    profile_free(diff.before);
    profile_free(diff.after);
    diff_free(&diff);
}

TestSuite(diff, .fini = tear_down);

static void expect_line(size_t rank, uint32_t before, uint32_t after, enum diff_verdict cpu)
{
    const struct diff_row *row = &diff.lines.items[rank];
    cr_expect(row->before.line == before && row->after.line == after &&
                  row->changes[DIFF_CPU].verdict == cpu,
              "rank %zu is %u to %u, verdict %d", rank, row->before.line, row->after.line,
              row->changes[DIFF_CPU].verdict);
}

Test(diff, lines_are_matched_after_they_and_their_checkout_have_moved)
{
    diff_make(&diff,
              PROFILE("/old/app/a.py", "slow()\nsame()\n", {1, "f", 1000, 0}, {2, "f", 1000, 0}),
              PROFILE("/new/app/a.py", "new()\nsame()\n\n    slow()\n", {1, "g", 500, 0},
                      {2, "f", 1100, 0}, {4, "f", 3000, 0}));
    cr_assert(diff.lines.count == 3 && diff.functions.count == 2);
    expect_line(0, 1, 4, DIFF_WORSE);
    expect_line(1, 0, 1, DIFF_WORSE);
    expect_line(2, 2, 2, DIFF_NOISE);
    cr_expect_float_eq(diff.functions.items[0].changes[DIFF_CPU].after, 4.1, 1e-9);
    cr_expect_eq(diff.totals[DIFF_GPU].verdict, DIFF_UNMEASURED);

    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    cr_assert(out && diff_report_text(out, &diff, &(struct report_options){0}) && fclose(out) == 0);
    cr_expect(strstr(text, "1.00 s   3.00 s   +2.00 s  +200% worse  a.py:4 (was 1)  slow()"), "%s",
              text);
    cr_expect(strstr(text, "~+0.10 s   +10% noise  a.py:2  same()"), "%s", text);
    free(text);
}

Test(diff, an_edited_line_in_a_renamed_script_is_still_matched)
{
    diff_make(&diff, PROFILE("/before.py", "x = slow()\n", {1, "f", 3000, 0}),
              PROFILE("/after.py", "\nx = fast()\n", {2, "f", 1000, 0}));
    cr_assert_eq(diff.lines.count, 1);
    expect_line(0, 1, 2, DIFF_BETTER);
    enum diff_measure which;
    cr_expect_not(diff_exceeds(&diff, 0, &which));
}

Test(diff, without_source_lines_are_matched_by_number)
{
    diff_make(&diff, PROFILE("/a.py", NULL, {1, "f", 1000, 0}, {2, "f", 1000, 0}),
              PROFILE("/a.py", NULL, {1, "f", 1000, 0}, {2, "f", 2000, 0}));
    expect_line(0, 2, 2, DIFF_WORSE);
    expect_line(1, 1, 1, DIFF_SAME);
}

Test(diff, only_real_growth_beyond_the_limit_fails)
{
    diff_make(&diff, PROFILE("/a.py", NULL, {1, "f", 1000, 100}),
              PROFILE("/a.py", NULL, {1, "f", 1020, 150}));
    enum diff_measure which;
    cr_expect(diff_exceeds(&diff, 1, &which) && which == DIFF_PEAK);
    cr_expect(diff_exceeds(&diff, 49, &which));
    cr_expect_not(diff_exceeds(&diff, 51, &which));
}

static struct profile *waiting(enum metric kind, int64_t seconds)
{
    struct profile *profile = profile_new(NULL);
    struct actor actor = actor_start(profile, (struct casting){0});
    struct delta_entry entry = {.stack = actor_stack(&actor, "/a.py:1:f"), .thread = 2};
    entry.values[kind] = seconds * NS_PER_S;
    actor_add(&actor, entry);
    actor_tick(&actor, 10000);
    actor_exit(&actor);
    return profile;
}

Test(diff, waiting_for_a_core_is_noise)
{
    diff_make(&diff, waiting(METRIC_WAIT_RUNNABLE, 1), waiting(METRIC_WAIT_RUNNABLE, 5));
    cr_expect_eq(diff.totals[DIFF_WAIT].verdict, DIFF_NOISE);
    cr_expect_eq(diff.lines.items[0].changes[DIFF_WAIT].verdict, DIFF_NOISE);
}

Test(diff, waiting_for_a_lock_is_real)
{
    diff_make(&diff, waiting(METRIC_WAIT_LOCK, 1), waiting(METRIC_WAIT_LOCK, 5));
    cr_expect_eq(diff.lines.items[0].changes[DIFF_WAIT].verdict, DIFF_WORSE);
}
