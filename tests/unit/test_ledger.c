#include <criterion/criterion.h>

#include "profile/model/collect.h"
#include "profile/query/summary.h"
#include "tests/unit/actor.h"

#define TRACKER "python|-c|from multiprocessing.resource_tracker import main;main(5)"

static struct profile *profile;

static void set_up(void)
{
    profile = profile_new(NULL);
}

static void tear_down(void)
{
    profile_free(profile);
}

TestSuite(ledger, .init = set_up, .fini = tear_down);

/* A process that has taken `mb` on /a.py:1. */
static struct actor holder(struct casting casting, int64_t mb)
{
    struct actor actor = actor_start(profile, casting);
    ACTOR_HOLD(&actor, actor_stack(&actor, "/a.py:1:f"), [METRIC_LIVE] = mb * MB);
    actor_tick(&actor, 100);
    return actor;
}

#define EXPECT_MB(live, peak)                                                                      \
    do {                                                                                           \
        struct row row = row_at(profile, SCOPE_YOURS, "/a.py", 1);                                 \
        cr_expect_eq(row.cost.values[METRIC_LIVE], (live)*MB);                                     \
        cr_expect_eq(row.held_bytes, (live)*MB);                                                   \
        cr_expect_eq(row.peak_bytes, (peak)*MB, "the peak is %d", (int)(row.peak_bytes / MB));     \
    } while (0)

Test(ledger, a_child_releases_its_bytes_and_the_program_keeps_its_own)
{
    struct actor main = holder((struct casting){0}, 10);
    /* Started through a shell, so its parent is unknown. */
    struct actor child = holder((struct casting){.pid = 102, .ppid = 101, .start_ms = 50}, 30);
    EXPECT_MB(40, 40);
    actor_vanish(&child);
    EXPECT_MB(10, 40);
    actor_tick(&main, 100);
    actor_exit(&main);
    EXPECT_MB(10, 40);
}

Test(ledger, a_child_is_a_child_even_when_its_exit_is_read_last)
{
    struct actor main = holder((struct casting){0}, 10);
    struct actor child = holder((struct casting){.pid = 101, .ppid = 100, .start_ms = 50}, 30);
    actor_tick(&main, 100);
    actor_exit(&main);
    actor_exit(&child);
    EXPECT_MB(10, 40);
}

Test(ledger, the_resource_tracker_does_not_take_the_programs_place)
{
    profile_set_run(profile, &(struct record_run){.pid = 99, .start_ns = ACTOR_EPOCH_NS});
    struct actor main = holder((struct casting){0}, 10);
    actor_exit(&main);
    struct actor tracker = holder((struct casting){101, 1, .command = TRACKER, .start_ms = 110}, 0);
    for (int i = 0; i < 50; i++)
        actor_tick(&tracker, 100);
    actor_exit(&tracker);
    EXPECT_MB(10, 10);
}

Test(ledger, the_next_step_of_a_script_releases_the_one_before)
{
    struct actor first = holder((struct casting){0}, 10);
    actor_exit(&first);
    struct actor second = holder((struct casting){.pid = 101, .start_ms = 200}, 7);
    actor_exit(&second);
    EXPECT_MB(7, 10);
}

Test(ledger, a_daemon_that_goes_on_releases_its_parent)
{
    struct actor parent = holder((struct casting){0}, 10);
    struct actor daemon = holder((struct casting){.pid = 101, .ppid = 100, .start_ms = 50}, 1);
    actor_exit(&parent);
    actor_tick(&daemon, 500);
    EXPECT_MB(11, 11);
    actor_tick(&daemon, 1000);
    actor_tick(&daemon, 1000);
    EXPECT_MB(1, 11);
    actor_exit(&daemon);
}

Test(ledger, exec_releases_and_the_new_image_is_still_the_program)
{
    struct actor old = holder((struct casting){0}, 10);
    struct actor child = holder((struct casting){.pid = 101, .ppid = 100, .start_ms = 10}, 0);
    struct actor new = holder((struct casting){.start_ms = 100}, 3);
    actor_vanish(&old);
    actor_exit(&new);
    EXPECT_MB(3, 10);
    actor_exit(&child);
}

Test(ledger, a_resumed_process_restates_its_bytes)
{
    struct actor lost = holder((struct casting){.key = 7}, 10);
    struct actor back = holder((struct casting){.key = 7, .start_ms = 100}, 12);
    actor_vanish(&lost);
    EXPECT_MB(12, 12);
    cr_expect(profile_run(profile).processes == 1 && profile_run(profile).live_processes == 1);
    actor_exit(&back);
}

#define UNDER(function) "/a.py:1:f;/v/site-packages/b.py:" function

Test(ledger, a_peak_within_an_interval_counts_on_top_of_what_is_held)
{
    struct actor actor = holder((struct casting){0}, 10);
    ACTOR_HOLD(
        &actor,
        actor_stack(&actor, UNDER("2:g")), [METRIC_LIVE_RISE] = 50 * MB, [METRIC_BLOCKS_FREED] = 1);
    actor_tick(&actor, 100);
    EXPECT_MB(10, 60);
    cr_expect_eq(row_at(profile, SCOPE_ALL, "/v/site-packages/b.py", 2).peak_bytes, 50 * MB);
    cr_expect_eq(row_at(profile, SCOPE_ALL, "/a.py", 1).peak_bytes, 10 * MB);
    actor_exit(&actor);
}

Test(ledger, rises_add_up_only_when_they_came_together)
{
    struct actor actor = holder((struct casting){0}, 0);
    uint64_t stacks[] = {actor_stack(&actor, UNDER("2:g")), actor_stack(&actor, UNDER("3:h"))};
    for (int together = 0; together < 2; together++) {
        for (int i = 0; i < 2; i++)
            ACTOR_HOLD(&actor, stacks[i], [METRIC_LIVE_RISE] = 50 * MB,
                       [METRIC_LIVE_AT_PEAK] = together || i ? 50 * MB : 0);
        actor_tick(&actor, 100);
        EXPECT_MB(0, together ? 100 : 50);
    }
    struct summary summary;
    struct query query = query_default(profile);
    summary_query(&summary, profile, &query, 0);
    cr_expect_eq(summary.peak_bytes, 100 * MB);
    actor_exit(&actor);
}

Test(ledger, bytes_that_move_between_stacks_of_a_line_are_not_counted_twice)
{
    struct actor actor = holder((struct casting){0}, 40);
    ACTOR_HOLD(
        &actor,
        actor_stack(&actor, UNDER("2:g")), [METRIC_LIVE] = 40 * MB, [METRIC_LIVE_RISE] = 40 * MB);
    /* The same interval, in two records. */
    struct span first = buffer_span(&actor.entries);
    actor_say(&actor, &(struct record){RECORD_DELTA, .delta = {1, actor.now_ns + 100 * NS_PER_MS,
                                                               100 * NS_PER_MS, first}});
    buffer_consume(&actor.entries, first.size);
    ACTOR_HOLD(&actor, actor_stack(&actor, "/a.py:1:f"), [METRIC_LIVE] = -40 * MB);
    actor_tick(&actor, 100);
    EXPECT_MB(40, 40);
    actor_exit(&actor);
}

Test(ledger, a_process_cannot_free_more_than_it_holds)
{
    struct actor main = holder((struct casting){0}, 10);
    struct actor child = holder((struct casting){.pid = 101, .ppid = 100}, -5);
    EXPECT_MB(10, 10);
    actor_exit(&child);
    actor_exit(&main);
}
