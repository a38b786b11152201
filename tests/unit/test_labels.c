#include <criterion/criterion.h>
#include <jansson.h>

#include "profile/feed/encoder.h"
#include "profile/model/model.h"
#include "profile/query/detail.h"
#include "profile/query/label_choice.h"
#include "report/json.h"
#include "tests/unit/actor.h"
#include "tests/unit/rendering.h"
#include "wire/label.h"

#define LIBRARY "/lib/python3.13/site-packages/web.py"
#define SERVE "/app/a.py:9:<module>;" LIBRARY ":5:dispatch;"
#define RENDER LIBRARY ":20:render:18;"
#define MS NS_PER_MS

static struct profile *profile;
static struct query query;
static struct label_table table;
static struct actor actor;

static void set_up(void)
{
    profile = profile_new(NULL);
    query = query_default(profile);
    actor = actor_start(
        profile, (struct casting){.measured = MEASURED_TIME | MEASURED_MEMORY | MEASURED_TASKS});
}

static void tear_down(void)
{
    actor_exit(&actor);
    labels_table_free(&table);
    profile_free(profile);
}

TestSuite(labels, .init = set_up, .fini = tear_down);

/* In each of 20 seconds: /books takes 300 ms, of which its template has 200; /home takes 50 ms in
 * the same template; and three requests for /quote await for the whole second. */
static void play_site(void)
{
    uint64_t books = actor_stack(&actor, SERVE "@endpoint=/books");
    uint64_t view = actor_stack(&actor, SERVE "@endpoint=/books;/app/a.py:2:books");
    uint64_t page = actor_stack(&actor, SERVE "@endpoint=/books;/app/a.py:3:books;" RENDER
                                              "@template=page.html;" LIBRARY ":30:escape:29");
    uint64_t home = actor_stack(&actor, SERVE "@endpoint=/home;" RENDER "@template=page.html");
    uint64_t quote = actor_stack(&actor, SERVE "@endpoint=/quote");
    uint64_t sleep = actor_stack(&actor, SERVE "@endpoint=/quote;/app/a.py:6:quote:5");
    uint64_t cell = actor_stack(&actor, "/app/a.py:8:<module>;@cell=[1]");
    for (int second = 0; second < 20; second++) {
        ACTOR_SPEND(&actor, books, [METRIC_CALLS] = 10);
        ACTOR_SPEND(&actor, view, [METRIC_PYTHON] = 60 * MS, [METRIC_WAIT_IO] = 40 * MS);
        ACTOR_SPEND(&actor, page, [METRIC_PYTHON] = 200 * MS, [METRIC_ALLOC] = MB);
        ACTOR_HOLD(&actor, page, [METRIC_LIVE] = MB);
        ACTOR_SPEND(&actor, home, [METRIC_PYTHON] = 50 * MS);
        ACTOR_HOLD(&actor, quote, [METRIC_CALLS_SEEN] = 6, [METRIC_CALLS_SEEN_AGAIN] = 6);
        ACTOR_HOLD(&actor, sleep, [METRIC_TASK_WAIT] = 3000 * MS);
        ACTOR_SPEND(&actor, cell, [METRIC_PYTHON] = MS);
        actor_tick(&actor, 1000);
    }
}

static const struct label_row *find_label(const char *name)
{
    for (size_t i = 0; i < table.count; i++)
        if (strcmp(table.rows[i]->label.name, name) == 0)
            return table.rows[i];
    cr_assert_fail("no label %s", name);
    return NULL;
}

/* Each row as "NAME=MS", after a dot for each level. */
static void expect_rows(const struct profile *of, const char *expected)
{
    char got[1000] = "";
    labels_query(&table, of, &query, LABEL_TIME);
    for (size_t i = 0; i < table.count; i++)
        snprintf(got + strlen(got), sizeof got - strlen(got), "%s%.*s%s=%d", i ? " " : "",
                 (int)table.rows[i]->depth, "........", table.rows[i]->label.name,
                 (int)(label_time(&table.rows[i]->cost) / MS));
    cr_expect_str_eq(got, expected, "got %s", got);
}

#define SITE "/quote=60000 /books=6000 /home=1000 [1]=20 page.html=5000"

Test(labels, a_label_has_all_that_runs_under_it_and_only_its_own_calls)
{
    play_site();
    expect_rows(profile, SITE);
    cr_expect_str_eq(find_label("[1]")->label.kind, "cell");
    cr_expect_eq(label_time_per_call(&find_label("/books")->cost), 30 * MS);
    cr_expect_eq(find_label("/books")->cost.values[METRIC_LIVE], 20 * MB);
    cr_expect_eq(label_calls(&find_label("page.html")->cost), 0);
    cr_expect_not(label_calls_are_estimated(&find_label("/books")->cost));
    cr_expect(label_calls_are_estimated(&find_label("/quote")->cost));
    query_keep_sums(profile);
    expect_rows(profile, SITE);
    query.window = WINDOW_RECENT;
    expect_rows(profile, "/quote=30000 /books=3000 /home=500 [1]=10 page.html=2500");
}

Test(labels, a_label_is_never_a_line_or_a_function)
{
    ACTOR_SPEND(&actor, actor_stack(&actor, "@job=at the root"), [METRIC_PYTHON] = MS);
    /* Jinja gives this name to the code of a template that has no file. */
    ACTOR_SPEND(&actor, actor_stack(&actor, "<template>:1:root"), [METRIC_PYTHON] = MS);
    play_site();
    struct table rows = {0};
    for (int scope = 0; scope < SCOPE_COUNT; scope++) {
        for (int kind = TABLE_LINES; kind <= TABLE_FUNCTIONS; kind++) {
            int64_t cpu_ns = 0;
            query.scope = scope;
            table_query(&rows, profile, &query, kind);
            for (size_t i = 0; i < rows.count; i++) {
                cr_expect(rows.rows[i]->id && rows.rows[i]->place.kind != FRAME_LABEL);
                cr_expect(cost_wall(&rows.rows[i]->cost) || rows.rows[i]->total_wall_ns);
                cpu_ns += cost_cpu(&rows.rows[i]->cost);
            }
            cr_expect_eq(cpu_ns, 6222 * MS);
        }
    }
    table_free(&rows);
}

Test(labels, narrowing_leaves_the_label_and_what_is_inside_it)
{
    play_site();
    query_keep_sums(profile);
    labels_query(&table, profile, &query, LABEL_TIME);
    uint32_t page = find_label("page.html")->id;
    query.label = find_label("/books")->id;
    expect_rows(profile, "/books=6000 page.html=4000");
    ACTOR_SPEND(&actor, actor_stack(&actor, SERVE "@endpoint=/books"), [METRIC_PYTHON] = MS);
    actor_tick(&actor, 10);
    expect_rows(profile, "/books=6001 page.html=4000");
    struct table lines = {0};
    table_query(&lines, profile, &query, TABLE_LINES);
    cr_expect_eq(lines.count, 3);
    cr_expect_eq(cost_cpu(&lines.basis.total), 5201 * MS);
    cr_expect_eq(row_in(&lines, "/app/a.py", 3).cost.values[METRIC_PYTHON], 4000 * MS);
    table_free(&lines);
    query.label = page;
    expect_rows(profile, "page.html=5000");
}

Test(labels, calls_are_not_known_when_many_were_seen_only_once)
{
    struct cost cost = {{[METRIC_CALLS_SEEN] = 100, [METRIC_CALLS_SEEN_AGAIN] = 90}};
    cr_expect_eq(label_calls(&cost), 100);
    cost.values[METRIC_CALLS_SEEN_AGAIN] = 89;
    cr_expect_eq(label_calls(&cost), 0);
    cr_expect_eq(label_time_per_call(&cost), 0);
}

Test(labels, imports_form_a_tree_in_which_each_counts_once)
{
    const char *const stacks[] = {
        SERVE "@import=a;" RENDER "@import=b;" RENDER "@import=a",
        SERVE "@import=a;" RENDER "@import=c;" RENDER "@import=d",
        SERVE "@import=a;" RENDER "@import=shared",
        SERVE "@import=x;" RENDER "@import=y",
        SERVE "@import=y;" RENDER "@import=x",
    };
    for (size_t i = 0; i < COUNT_OF(stacks); i++)
        ACTOR_SPEND(&actor, actor_stack(&actor, stacks[i]), [METRIC_PYTHON] = (1 << i) * MS);
    actor_tick(&actor, 100);
    expect_rows(profile, "y=24 .x=24 a=7 .shared=4 .c=2 ..d=2 .b=1");
}

Test(labels, a_chain_of_imports_leaves_room_for_the_next_costliest)
{
    const char *chain = SERVE "@import=a;@import=b;@import=c;@import=d";
    ACTOR_SPEND(&actor, actor_stack(&actor, chain), [METRIC_PYTHON] = 100 * MS);
    ACTOR_SPEND(&actor, actor_stack(&actor, SERVE "@import=x"), [METRIC_PYTHON] = 40 * MS);
    actor_tick(&actor, 200);
    labels_query(&table, profile, &query, LABEL_TIME);
    cr_expect_eq(label_choice_make(&table, table.sections.items, 3), 2);
    cr_expect(find_label("a")->chosen && find_label("b")->chosen && find_label("x")->chosen);
}

Test(labels, the_drill_down_sees_through_labels)
{
    play_site();
    struct detail detail = {0};
    query.scope = SCOPE_ALL;
    detail_query(&detail, profile, &query, row_at(profile, SCOPE_ALL, LIBRARY, 30).id, 0);
    cr_expect(detail.callers.count == 1 && detail.callers.rows[0]->place.line == 20);
    detail_query(&detail, profile, &query, row_at(profile, SCOPE_ALL, LIBRARY, 20).id, 0);
    cr_expect(detail.callees.count == 1 && detail.callees.rows[0]->place.line == 30);
    cr_expect(detail.leaves.count == 1 && detail.leaves.rows[0]->place.line == 30);
    cr_expect_eq(detail.callers.count, 2);
    detail_free(&detail);
}

Test(labels, json_has_them_and_gives_them_back)
{
    ACTOR_SPEND(&actor, actor_stack(&actor, SERVE "@import=a;@import=b"), [METRIC_PYTHON] = MS);
    play_site();
    char *text = render(profile, "json", NULL, NULL);
    json_t *root = json_loads(text, 0, NULL);
    double await_s, line_await_s, calls;
    int estimated, line;
    cr_assert_eq(json_unpack(root, "{s[{sF sF sb}] s[{}{}{si sF}]}", "labels", "await_s", &await_s,
                             "calls", &calls, "calls_estimated", &estimated, "lines", "line", &line,
                             "await_s", &line_await_s),
                 0, "%s", text);
    cr_expect(await_s == 60 && calls == 120 && estimated && line == 6 && line_await_s == 60);
    struct profile *loaded = profile_new(NULL);
    struct error error;
    FILE *in = fmemopen(text, strlen(text), "r");
    cr_assert(json_read_profile(loaded, in, &error), "%s", error.message);
    expect_rows(loaded, SITE " a=1 .b=1");
    char *again = render(loaded, "json", NULL, NULL);
    cr_expect_str_eq(strstr(again, "\"labels\""), strstr(text, "\"labels\""));
    fclose(in);
    profile_free(loaded);
    json_decref(root);
    free(again);
    free(text);
}

Test(labels, the_short_report_has_those_that_matter)
{
    play_site();
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    cr_assert(report_short(out, profile, &(struct report_options){.query = query, .width = 80}));
    fclose(out);
    cr_expect(strstr(text, "~500 ms  /quote\n") && strstr(text, "30 ms  /books\n"), "%s", text);
    cr_expect(strstr(text, "Templates\n") && !strstr(text, "Cells"), "%s", text);
    free(text);
}

Test(labels, a_recording_keeps_them)
{
    play_site();
    struct encoder *encoder = encoder_new(profile);
    struct profile *replayed = profile_new(NULL);
    struct feed *feed = feed_new(replayed, NULL, NULL);
    struct buffer bytes = {0};
    struct error error;
    cr_assert(encoder_write(encoder, &bytes, SIZE_MAX));
    cr_assert(feed_bytes(feed, buffer_span(&bytes), &error), "%s", error.message);
    expect_rows(replayed, SITE);
    cr_expect_eq(label_calls(&find_label("/books")->cost), 200);
    buffer_free(&bytes);
    encoder_free(encoder);
    feed_free(feed);
    profile_free(replayed);
}

Test(labels, too_many_share_a_row_and_leave_the_room_of_code_alone)
{
    for (unsigned i = 0; i < 3 * PROFILE_MAX_LABELS; i++) {
        char stack[400];
        snprintf(stack, sizeof stack, "/app/a.py:1:f;@test=%0300u", i);
        ACTOR_SPEND(&actor, actor_stack(&actor, stack), [METRIC_PYTHON] = MS);
    }
    for (int i = 0; i < 100; i++) {
        char stack[100];
        snprintf(stack, sizeof stack, "/app/a.py:1:f;@kind%d=name", i);
        ACTOR_SPEND(&actor, actor_stack(&actor, stack), [METRIC_PYTHON] = MS);
    }
    actor_tick(&actor, 100);
    labels_query(&table, profile, &query, LABEL_TIME);
    int64_t kept = PROFILE_MAX_LABEL_BYTES / 300;
    cr_expect_eq(table.sections.items[0].count, (size_t)kept + 1);
    cr_expect_eq(label_time(&find_label(LABEL_OTHERS)->cost),
                 (3L * PROFILE_MAX_LABELS - kept) * MS);
    cr_expect_leq(table.sections.count, PROFILE_MAX_LABEL_KINDS);
    cr_expect_not(code_is_half_full(&profile->code));
}

Test(labels, a_shortened_stack_keeps_its_labels_and_its_lines)
{
    uint32_t filler = 0;
    while (profile->stacks.all.count <= PROFILE_MAX_STACKS)
        filler = stacks_intern(profile, filler, profile->code.omitted_frame);
    play_site();
    expect_rows(profile, SITE);
    cr_expect_eq(label_calls(&find_label("/books")->cost), 200);
    cr_expect_eq(row_at(profile, SCOPE_YOURS, "/app/a.py", 3).cost.values[METRIC_PYTHON],
                 4000 * MS);
    cr_expect_eq(row_at(profile, SCOPE_YOURS, "/app/a.py", 9).cost.values[METRIC_PYTHON],
                 1000 * MS);
    cr_expect_eq(row_at(profile, SCOPE_ALL, LIBRARY, 20).cost.values[METRIC_PYTHON], 1000 * MS);
}
