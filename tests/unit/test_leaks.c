/* Programs are simulated as the agent sees them: as blocks, sampled at random, that are born and
 * freed. Each is run with many seeds and sampling units. */
#include <criterion/criterion.h>
#include <math.h>

#include "profile/model/collect.h"
#include "profile/query/leaks.h"
#include "tests/unit/actor.h"

/* Scenes leave out what they do not use. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define SEEDS 40
#define TICK_MS 100
#define KB 1024.0
#define FOREVER 1e9

/* Allocates `rate` bytes a second from `from_s` to `to_s`, and keeps each for `life_s`. */
struct habit {
    double rate, life_s, from_s, to_s;
    /* Allocates only this often, all at once. */
    double every_s;
    /* Frees everything this often. */
    double batch_s;
    /* The rate falls by a factor of e in this time, as that of misses in a cache. */
    double fading_s;
};

struct scene {
    double seconds, unit;
    struct habit habits[2];
    const char *stack;
    bool still_running;
};

static double uniform(uint64_t *dice)
{
    return ((double)dice_roll(dice, 1 << 30) + 0.5) / (1 << 30);
}

static void play_habit(struct habit habit, double unit, uint64_t *dice, size_t ticks, int64_t *born,
                       int64_t *freed)
{
    double end_s = habit.to_s ? habit.to_s : (double)ticks * TICK_MS / 1000;
    for (double t = habit.from_s; habit.rate;) {
        t -= log(uniform(dice)) * unit / habit.rate;
        if (t >= end_s)
            break;
        if (habit.fading_s && uniform(dice) > exp(-t / habit.fading_s))
            continue;
        double birth = habit.every_s ? floor(t / habit.every_s) * habit.every_s : t;
        double death =
            habit.batch_s ? (floor(t / habit.batch_s) + 1) * habit.batch_s : birth + habit.life_s;
        born[(size_t)fmin(birth * 1000 / TICK_MS, (double)ticks)]++;
        freed[(size_t)fmin(death * 1000 / TICK_MS, (double)ticks)]++;
    }
}

static struct leak play(struct scene scene, uint64_t dice)
{
    size_t ticks = (size_t)lround(scene.seconds * 1000 / TICK_MS);
    int64_t *born = alloc_zeroed(ticks + 1, sizeof *born);
    int64_t *freed = alloc_zeroed(ticks + 1, sizeof *freed);
    for (size_t i = 0; i < COUNT_OF(scene.habits); i++)
        play_habit(scene.habits[i], scene.unit, &dice, ticks, born, freed);
    struct profile *profile = profile_new(NULL);
    struct actor actor = actor_start(profile, (struct casting){0});
    uint64_t stack = actor_stack(&actor, scene.stack ? scene.stack : "/app/a.py:1:f");
    for (size_t tick = 0; tick < ticks; tick++) {
        ACTOR_HOLD(&actor, stack, [METRIC_LIVE] = (born[tick] - freed[tick]) * (int64_t)scene.unit,
                   [METRIC_BLOCKS_BORN] = born[tick], [METRIC_BLOCKS_FREED] = freed[tick]);
        actor_tick(&actor, TICK_MS);
        profile_advance(profile, actor.now_ns);
    }
    if (!scene.still_running)
        actor_exit(&actor);
    size_t count;
    const struct leak *leaks = leaks_query(profile, &(struct query){.scope = SCOPE_YOURS}, &count);
    struct leak leak = count ? leaks[0] : (struct leak){0};
    if (scene.still_running)
        actor_exit(&actor);
    profile_free(profile);
    free(born);
    free(freed);
    return leak;
}

static int times_flagged(struct scene scene)
{
    int flagged = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        flagged += play(scene, seed << 32).likelihood >= LEAK_REPORTED_FROM;
    return flagged;
}

#define EXPECT_FLAGGED(times, ...)                                                                 \
    do {                                                                                           \
        int flagged = times_flagged((struct scene){__VA_ARGS__});                                  \
        cr_expect_eq(flagged, times, "flagged %d of %d times: %s", flagged, SEEDS, #__VA_ARGS__);  \
    } while (0)
#define LEAKS(...) EXPECT_FLAGGED(SEEDS, __VA_ARGS__)
#define IS_SOUND(...) EXPECT_FLAGGED(0, __VA_ARGS__)

Test(leaks, steady_growth_is_a_leak_in_short_runs)
{
    LEAKS(4, 128 * KB, {{10 * MB, FOREVER}});
    LEAKS(8, 1024 * KB, {{20 * MB, FOREVER}});
    LEAKS(10, 32 * KB, {{MB, FOREVER}});
}

Test(leaks, a_leak_is_flagged_within_five_seconds)
{
    LEAKS(5, 32 * KB, {{3 * MB, FOREVER}}, .still_running = true);
    LEAKS(65, 32 * KB, {{3 * MB, FOREVER, .from_s = 60}}, .still_running = true);
}

Test(leaks, a_small_leak_is_found)
{
    LEAKS(10, 32 * KB, {{200 * KB, FOREVER}});
    LEAKS(600, 32 * KB, {{5 * KB, FOREVER}});
}

Test(leaks, a_stepwise_leak_is_found)
{
    LEAKS(5, 128 * KB, {{10 * MB, FOREVER, .every_s = 1}});
    LEAKS(10, 128 * KB, {{10 * MB, FOREVER, .every_s = 2}});
    LEAKS(200, 128 * KB, {{MB, FOREVER, .every_s = 30}});
}

Test(leaks, a_leak_is_found_amid_churn_on_its_own_line)
{
    LEAKS(8, 64 * KB, {{3 * MB, FOREVER}, {200 * MB, 0.002}});
    LEAKS(10, 32 * KB, {{300 * KB, FOREVER}, {2 * MB, 0.001}});
    LEAKS(10, 128 * KB, {{5 * MB, FOREVER}, {40 * MB, .batch_s = 0.5}});
    LEAKS(15, 128 * KB, {{5 * MB, FOREVER}, {20 * MB, 0.5}});
}

Test(leaks, a_leak_is_found_on_top_of_a_table_and_before_a_short_pause)
{
    LEAKS(8, 128 * KB, {{5 * MB, FOREVER}, {1000 * MB, FOREVER, .to_s = 0.2}});
    LEAKS(8.5, 128 * KB, {{10 * MB, FOREVER, .to_s = 8}});
}

Test(leaks, a_table_built_once_is_no_leak)
{
    IS_SOUND(8, 128 * KB, {{500 * MB, FOREVER, .to_s = 0.2}});
    IS_SOUND(5, 128 * KB, {{30 * MB, FOREVER, .to_s = 3}});
    IS_SOUND(8, 1024 * KB, {{30 * MB, FOREVER, .to_s = 6}});
    IS_SOUND(10, 128 * KB, {{30 * MB, FOREVER, .from_s = 4, .to_s = 8}});
    IS_SOUND(8, 128 * KB, {{100 * MB, FOREVER, .from_s = 6.5}});
    IS_SOUND(2.5, 128 * KB, {{100 * MB, FOREVER}});
}

Test(leaks, a_cache_that_has_filled_is_no_leak)
{
    IS_SOUND(8, 128 * KB, {{100 * MB, 0.3}});
    IS_SOUND(8, 1024 * KB, {{100 * MB, 0.3}});
    IS_SOUND(8, 128 * KB, {{10 * MB, 3}});
    IS_SOUND(8, 128 * KB, {{10 * MB, 5}});
    IS_SOUND(6, 32 * KB, {{MB, 2}});
    IS_SOUND(10, 1024 * KB, {{10 * MB, 3}});
    IS_SOUND(120, 128 * KB, {{MB, 20}}, .still_running = true);
}

Test(leaks, a_cache_that_fills_ever_more_slowly_is_no_leak)
{
    IS_SOUND(8, 32 * KB, {{50 * MB, FOREVER, .fading_s = 2}});
    IS_SOUND(10, 32 * KB, {{100 * MB, FOREVER, .fading_s = 3}});
}

Test(leaks, batches_are_no_leak)
{
    IS_SOUND(7.9, 128 * KB, {{50 * MB, .batch_s = 1}});
    IS_SOUND(8.9, 128 * KB, {{50 * MB, .batch_s = 3}});
    IS_SOUND(19.9, 128 * KB, {{50 * MB, .batch_s = 10}}, .still_running = true);
}

Test(leaks, churn_is_no_leak)
{
    IS_SOUND(8, 32 * KB, {{100 * MB, 0.001}});
    IS_SOUND(8, 1024 * KB, {{1000 * MB, 0.002}});
    IS_SOUND(30, 32 * KB, {{200 * KB, 1}}, .still_running = true);
}

Test(leaks, a_slow_import_is_no_leak)
{
    IS_SOUND(8, 128 * KB, {{10 * MB, FOREVER}},
             "/app/a.py:1:<module>;<frozen importlib._bootstrap>:9:_load;"
             "/v/site-packages/big.py:3:<module>");
    LEAKS(8, 128 * KB, {{10 * MB, FOREVER}},
          "/app/a.py:1:<module>;<frozen importlib._bootstrap>:9:_load;/app/b.py:3:<module>");
}

Test(leaks, the_rate_is_that_of_the_leak_alone)
{
    struct scene scene = {
        10, 32 * KB, {{5 * MB, FOREVER}, {1000 * MB, FOREVER, .to_s = 0.2}}, 0, 0};
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        cr_expect_float_eq(play(scene, seed << 32).bytes_per_s / MB, 5, 0.75);
}

/* Two workers grow for 6 s and end; their parent follows after `then_ms`. */
static struct row grow_in_workers(bool freed, int64_t then_ms)
{
    struct profile *profile = profile_new(NULL);
    struct actor parent = actor_start(profile, (struct casting){.pid = 100}), workers[2];
    uint64_t stack = 0;
    for (uint64_t i = 0; i < COUNT_OF(workers); i++) {
        workers[i] = actor_start(profile, (struct casting){.pid = 101 + i, .ppid = 100});
        stack = actor_stack(&workers[i], "/app/a.py:1:f");
    }
    for (int tick = 1; tick <= 60; tick++) {
        actor_tick(&parent, TICK_MS);
        for (size_t i = 0; i < COUNT_OF(workers); i++) {
            int64_t frees = freed && tick == 60 ? 60 : 0;
            ACTOR_HOLD(&workers[i], stack, [METRIC_LIVE] = (1 - frees) * MB,
                       [METRIC_BLOCKS_BORN] = 1, [METRIC_BLOCKS_FREED] = frees);
            actor_tick(&workers[i], TICK_MS);
        }
    }
    for (size_t i = 0; i < COUNT_OF(workers); i++)
        actor_exit(&workers[i]);
    for (int64_t ms = 0; ms < then_ms; ms += TICK_MS)
        actor_tick(&parent, TICK_MS);
    actor_exit(&parent);
    struct row row = row_at(profile, SCOPE_YOURS, "/app/a.py", 1);
    profile_free(profile);
    return row;
}

Test(leaks, a_leak_in_workers_outlasts_their_shutdown)
{
    struct row row = grow_in_workers(false, 5000);
    cr_expect_geq(row.leak_likelihood, LEAK_REPORTED_FROM);
    cr_expect_float_eq(row.leak_bytes_per_s / MB, 20, 1);
    cr_expect_eq(row.cost.values[METRIC_LIVE], 0);
}

Test(leaks, workers_that_free_their_memory_or_ended_long_ago_have_no_leak)
{
    cr_expect_lt(grow_in_workers(true, 1000).leak_likelihood, LEAK_REPORTED_FROM);
    cr_expect_lt(grow_in_workers(false, 20000).leak_likelihood, LEAK_REPORTED_FROM);
}
