#include <criterion/criterion.h>

#include "profile/model/collect.h"
#include "profile/model/model.h"
#include "profile/query/summary.h"
#include "tests/unit/actor.h"

static void burn(struct actor *actor, uint64_t stack, int seconds)
{
    for (int tick = 0; tick < 10 * seconds; tick++) {
        ACTOR_SPEND(actor, stack, [METRIC_PYTHON] = 100 * NS_PER_MS);
        actor_tick(actor, 100);
    }
}

static double percent_at(struct profile *profile, struct query query, uint32_t line)
{
    struct table table = {0};
    table_query(&table, profile, &query, TABLE_LINES);
    double percent = basis_percent(&table.basis, row_in(&table, "/a.py", line).cost.values[0]);
    table_free(&table);
    return percent;
}

static struct query range(int from_s, int to_s)
{
    return (struct query){.window = WINDOW_RANGE,
                          .from_ns = ACTOR_EPOCH_NS + from_s * NS_PER_S,
                          .to_ns = ACTOR_EPOCH_NS + to_s * NS_PER_S};
}

Test(history, windows_see_their_own_part_of_a_long_run)
{
    struct profile *profile = profile_new(NULL);
    struct actor actor = actor_start(profile, (struct casting){0});
    burn(&actor, actor_stack(&actor, "/a.py:1:f"), 1000);
    profile_set_mark(profile);
    burn(&actor, actor_stack(&actor, "/a.py:2:f"), 2980);
    burn(&actor, actor_stack(&actor, "/a.py:3:f"), 20);

    cr_expect_leq(profile->history.slices.count, HISTORY_MAX_SLICES);
    cr_expect_float_eq(percent_at(profile, query_default(profile), 1), 25, 1e-6);
    cr_expect_float_eq(percent_at(profile, (struct query){.window = WINDOW_RECENT}, 3), 100, 1e-6);
    struct query marked = {.window = WINDOW_SINCE_MARK};
    cr_expect_eq(percent_at(profile, marked, 1), 0);
    cr_expect_float_eq(percent_at(profile, marked, 2), 100.0 * 2980 / 3000, 1e-6);
    cr_expect_float_eq(percent_at(profile, range(500, 510), 1), 100, 1e-6);
    cr_expect_float_eq(percent_at(profile, range(-50, 5), 1), 100, 1e-6);
    cr_expect_float_eq(percent_at(profile, range(3985, 9000), 3), 100, 1e-6);
    actor_exit(&actor);
    profile_free(profile);
}

Test(history, costs_that_come_late_are_filed_under_their_own_time)
{
    struct profile *profile = profile_new(NULL);
    struct actor prompt = actor_start(profile, (struct casting){0});
    struct actor late = actor_start(profile, (struct casting){.pid = 101});
    burn(&prompt, actor_stack(&prompt, "/a.py:1:f"), 30);
    burn(&late, actor_stack(&late, "/a.py:2:f"), 30);
    cr_expect_float_eq(percent_at(profile, (struct query){.window = WINDOW_RECENT}, 2), 100, 4);
    cr_expect_float_eq(percent_at(profile, query_default(profile), 2), 100, 1e-6);
    actor_exit(&late);
    actor_exit(&prompt);
    profile_free(profile);
}

Test(history, time_passes_for_a_silent_program_but_not_after_the_end)
{
    struct profile *profile = profile_new(NULL);
    struct actor actor = actor_start(profile, (struct casting){0});
    burn(&actor, actor_stack(&actor, "/a.py:1:f"), 1);
    profile_advance(profile, actor.now_ns + 90 * NS_PER_MS);
    cr_expect_float_eq(percent_at(profile, query_default(profile), 1), 100, 1e-6);
    for (int second = 2; second < 20; second++)
        profile_advance(profile, ACTOR_EPOCH_NS + second * NS_PER_S);
    cr_expect_eq(percent_at(profile, (struct query){.window = WINDOW_RECENT}, 1), 0);
    actor_exit(&actor);
    int64_t end_ns = profile_run(profile).now_ns;
    profile_advance(profile, end_ns + 60 * NS_PER_S);
    cr_expect_eq(profile_run(profile).now_ns, end_ns);
    profile_free(profile);
}

Test(history, thousands_of_processes_and_threads_stay_bounded_and_keep_their_costs)
{
    enum {
        COUNT = 5000
    };
    struct profile *profile = profile_new(NULL);
    struct actor main = actor_start(profile, (struct casting){0});
    uint64_t stack = actor_stack(&main, "/a.py:1:f");
    for (uint64_t i = 0; i < COUNT; i++) {
        struct casting casting = {.pid = 200 + i, .ppid = 100, .start_ms = 10 * (int64_t)i + 1};
        struct actor child = actor_start(profile, casting);
        ACTOR_SPEND(&child,
                    actor_stack(&child, "/a.py:2:f"), [METRIC_PYTHON] = 1, [METRIC_LIVE] = MB);
        child.status.samples = 1;
        actor_tick(&child, 5);
        actor_exit(&child);
        actor_name_thread(&main, 3 + i, "worker", THREAD_RUNNING);
        actor_add(&main, (struct delta_entry){stack, 3 + i, {1}});
        actor_tick(&main, 10);
        actor_name_thread(&main, 3 + i, "worker", THREAD_ENDED);
    }
    cr_expect_eq(profile_process_count(profile), PROFILE_MAX_ENDED_PROCESSES + 1);
    cr_expect_eq(profile_process_at(profile, 0)->threads.count, PROFILE_MAX_ENDED_THREADS + 1);
    struct row children = row_at(profile, SCOPE_YOURS, "/a.py", 2);
    cr_expect(children.cost.values[METRIC_PYTHON] == COUNT && children.peak_bytes == MB);
    cr_expect_eq(children.cost.values[METRIC_LIVE], 0);

    struct summary summary;
    summary_query(&summary, profile, &(struct query){0}, 0);
    cr_expect_eq(summary.samples, COUNT);
    summary_query(&summary, profile, &(struct query){.process = 1, .thread = THREAD_SHORT_LIVED},
                  0);
    cr_expect_eq(summary.basis.total.values[METRIC_PYTHON], COUNT - PROFILE_MAX_ENDED_THREADS);
    actor_exit(&main);
    profile_free(profile);
}

Test(history, its_bytes_stay_bounded_under_a_flood)
{
    enum {
        STACKS = 20000,
        TICKS = 80
    };
    struct profile *profile = profile_new(NULL);
    struct actor actor = actor_start(profile, (struct casting){0});
    actor_stack(&actor, "/a.py:1:f");
    for (uint64_t id = 2; id <= STACKS; id++)
        actor_say(&actor, &(struct record){RECORD_STACK, .stack = {id, id - 1, 1}});
    for (int tick = 0; tick < TICKS; tick++) {
        for (uint64_t id = 1; id <= STACKS; id++)
            ACTOR_SPEND(&actor, id, [METRIC_PYTHON] = NS_PER_S);
        actor_tick(&actor, 500);
    }
    cr_expect_lt(profile->history.bytes, HISTORY_MAX_BYTES + MB);
    struct table table = {0};
    table_query(&table, profile, &(struct query){0}, TABLE_FUNCTIONS);
    cr_expect_eq(table.rows[0]->total_cpu_ns, NS_PER_S * STACKS * TICKS);
    table_free(&table);
    actor_exit(&actor);
    profile_free(profile);
}

Test(history, beyond_the_last_stack_costs_still_reach_their_lines)
{
    struct profile *profile = profile_new(NULL);
    struct actor actor = actor_start(profile, (struct casting){0});
    actor_stack(&actor, "/a.py:1:f");
    for (uint32_t i = 0; i < PROFILE_MAX_STACKS; i++)
        actor_say(&actor, &(struct record){RECORD_STACK, .stack = {1, 1, 1}});
    ACTOR_SPEND(&actor, actor_stack(&actor, "/a.py:2:f;/site-packages/b.py:3:g;/z.so:0:z"), 7);
    actor_tick(&actor, 100);
    cr_expect_eq(row_at(profile, SCOPE_YOURS, "/a.py", 2).cost.values[0], 7);
    cr_expect_eq(row_at(profile, SCOPE_ALL, "/site-packages/b.py", 3).cost.values[0], 7);
    cr_expect(strstr(profile_notice_at(profile, 0)->text, "too many distinct stacks"));
    actor_exit(&actor);
    profile_free(profile);
}

Test(history, only_the_latest_output_is_kept)
{
    struct profile *profile = profile_new(NULL);
    for (int i = 0; i < 300000; i++)
        profile_add_output(profile, span_of(i == 299999 ? "the last.\n" : "123456789\n"));
    uint64_t end;
    struct span kept = profile_output(profile, &end);
    cr_expect(end == 3000000 && kept.size == PROFILE_MAX_OUTPUT);
    cr_expect_arr_eq(kept.data + kept.size - 10, "the last.\n", 10);
    profile_free(profile);
}
