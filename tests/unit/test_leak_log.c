/* What becomes of a leak once it has been found. Programs are played as in test_leaks.c. */
#include <criterion/criterion.h>
#include <math.h>

#include "profile/feed/encoder.h"
#include "profile/model/collect.h"
#include "profile/model/model.h"
#include "profile/query/leak_stories.h"
#include "tests/unit/actor.h"

#define TICK_MS 100
#define UNIT (32 << 10)
#define WORKERS 2
#define WITH_RESIDENT (MEASURED_TIME | MEASURED_MEMORY | MEASURED_RESIDENT)

static struct profile *profile;
static struct actor parent, workers[WORKERS];
static uint64_t lines[WORKERS][3];

static void start(void)
{
    profile = profile_new(NULL);
    parent = actor_start(profile, (struct casting){.pid = 100});
    for (uint64_t i = 0; i < WORKERS; i++) {
        workers[i] = actor_start(
            profile, (struct casting){.pid = 101 + i, .ppid = 100, .measured = WITH_RESIDENT});
        lines[i][1] = actor_stack(&workers[i], "/app/a.py:1:f");
        lines[i][2] = actor_stack(&workers[i], "/app/a.py:2:f");
    }
}

static void end_worker(size_t index)
{
    if (workers[index].feed)
        actor_vanish(&workers[index]);
    workers[index].feed = NULL;
}

static void finish(void)
{
    for (size_t i = 0; i < WORKERS; i++)
        end_worker(i);
    actor_exit(&parent);
    profile_free(profile);
}

TestSuite(leak_log, .init = start, .fini = finish);

static void tick(void)
{
    actor_tick(&parent, TICK_MS);
    for (size_t i = 0; i < WORKERS; i++)
        if (workers[i].feed)
            actor_tick(&workers[i], TICK_MS);
    profile_advance(profile, parent.now_ns);
}

static void tell_type(size_t worker, enum type_change change, int64_t blocks)
{
    actor_say(&workers[worker],
              &(struct record){RECORD_BLOCK_TYPE,
                               .block_type = {1, change, lines[worker][1], 128,
                                              (uint64_t)blocks * UNIT, span_of("Session")}});
}

static void allocate(size_t worker, int64_t born, int64_t freed)
{
    ACTOR_HOLD(&workers[worker], lines[worker][1], [METRIC_LIVE] = (born - freed) * UNIT,
               [METRIC_BLOCKS_BORN] = born, [METRIC_BLOCKS_FREED] = freed);
    tell_type(worker, TYPE_HELD, born);
    tell_type(worker, TYPE_FREED, freed);
}

/* In the first worker; 16 blocks a tick are 5 MB/s. */
static void play(int seconds, int64_t born, int64_t freed)
{
    for (int i = 0; i < seconds * 1000 / TICK_MS; i++) {
        allocate(0, born, freed);
        tick();
    }
}

static size_t logged(void)
{
    return leaks_log(profile, SCOPE_YOURS)->all.count;
}

static struct logged_leak only_leak(struct profile *from)
{
    const struct leak_log *log = leaks_log(from, SCOPE_YOURS);
    cr_assert_eq(log->all.count, 1);
    return log->all.items[0];
}

static size_t leaking_in(uint32_t process)
{
    size_t count;
    leaks_query(profile, &(struct query){.process = process}, &count);
    return count;
}

Test(leak_log, a_leak_outlives_its_worker_with_its_types)
{
    play(8, 16, 0);
    cr_expect_eq(only_leak(profile).state, LEAK_GROWING);
    end_worker(0);
    for (int i = 0; i < 600; i++)
        tick();
    struct logged_leak entry = only_leak(profile);
    cr_expect(entry.state == LEAK_PROCESS_ENDED && entry.pid == 101);
    cr_expect_float_eq((double)entry.leak.grown_bytes / MB, 40, 2);
    cr_expect_float_eq(entry.leak.bytes_per_s / MB, 5, 0.3);
    struct leak_story story =
        leak_story_of_line(profile, &(struct query){0}, entry.leak.line_id, false);
    cr_expect_str_eq(leak_story_types(&story, profile, 3).text, "330,000 Session, 40 MB");
    cr_expect_eq(leaking_in(0), 0);
}

Test(leak_log, it_stops_with_its_load_and_grows_again_with_it)
{
    play(8, 16, 0);
    play(30, 0, 0);
    struct leak_stories stories = {0};
    leak_stories_query(&stories, profile, &(struct query){0});
    cr_assert(stories.all.count == 1 && stories.alarming == 0);
    cr_expect_str_eq(leak_story_course(stories.all.items).text, "grew 40 MB, then stopped");
    cr_expect_float_eq(stories.all.items->leak.bytes_per_s / MB, 5, 0.2);
    free(stories.all.items);
    play(8, 16, 0);
    cr_expect_eq(only_leak(profile).state, LEAK_GROWING);
    cr_expect_float_eq((double)only_leak(profile).leak.grown_bytes / MB, 80, 6);
}

Test(leak_log, a_lighter_load_does_not_take_it_back)
{
    play(8, 160, 0);
    for (int second = 0; second < 20; second++) {
        play(1, 4, 0);
        cr_assert_eq(logged(), 1, "after %d s", second);
    }
}

Test(leak_log, a_slow_and_uneven_leak_never_reads_as_stopped)
{
    uint64_t dice = 1;
    for (int i = 0; i < 1200; i++) {
        allocate(0, dice_roll(&dice, 2) == 0, 0);
        tick();
        cr_assert(i < 100 || only_leak(profile).state == LEAK_GROWING, "at tick %d", i);
    }
}

Test(leak_log, freeing_takes_it_back)
{
    play(8, 16, 0);
    play(3, 0, 0);
    cr_assert_eq(logged(), 1);
    play(2, 0, 60);
    cr_expect_eq(logged(), 0);
}

Test(leak_log, freeing_at_the_last_moment_takes_it_back)
{
    play(8, 16, 0);
    allocate(0, 0, INT64_C(80) * 16);
    tick();
    end_worker(0);
    cr_expect_eq(logged(), 0);
}

Test(leak_log, a_cache_that_has_filled_is_dropped)
{
    play(8, 16, 0);
    cr_assert_eq(logged(), 1);
    play(3, 16, 16);
    cr_expect_eq(logged(), 0);
}

Test(leak_log, a_cache_that_fills_ever_more_slowly_is_dropped)
{
    size_t most = 0;
    for (int i = 0; i < 400; i++) {
        allocate(0, lround(200 * exp(-i / 50.0)), 0);
        tick();
        most += logged();
    }
    cr_expect(most > 0 && logged() == 0);
}

Test(leak_log, a_process_does_not_show_its_siblings)
{
    play(8, 16, 0);
    cr_expect(leaking_in(0) == 1 && leaking_in(2) == 1);
    cr_expect(leaking_in(1) == 0 && leaking_in(3) == 0);
}

static void touch(int line, int64_t bytes)
{
    ACTOR_HOLD(&workers[0], lines[0][line], [METRIC_RESIDENT] = bytes);
}

Test(leak_log, growth_in_a_private_allocator_is_found_on_its_own_line)
{
    for (int i = 0; i < 80; i++) {
        touch(2, 4 * MB);
        touch(1, MB / 5);
        tick();
    }
    struct logged_leak entry = only_leak(profile);
    cr_expect_eq(profile_line(profile, entry.leak.line_id).line, 2);
    cr_expect_str_eq(code_text(&profile->code, entry.types.items[0].name), TYPE_NAME_NATIVE);
    cr_expect_geq(row_at(profile, SCOPE_YOURS, "/app/a.py", 2).leak_likelihood, LEAK_REPORTED_FROM);
}

Test(leak_log, one_long_call_that_grows_is_no_leak)
{
    for (int i = 0; i < 80; i++) {
        touch(2, 4 * MB);
        ACTOR_SPEND(&workers[0], lines[0][2], [METRIC_NATIVE] = TICK_MS * NS_PER_MS);
        tick();
    }
    cr_expect_eq(logged(), 0);
}

Test(leak_log, resident_growth_in_lumps_goes_on_until_it_stays_level)
{
    uint64_t dice = 1;
    for (int64_t i = 0, next = 0, owed = 0; i < 400; i++) {
        ACTOR_SPEND(&workers[0], lines[0][2], [METRIC_SAMPLES] = 1);
        owed += MB;
        if (i == next) {
            touch(2, owed);
            owed = 0;
            next += 2 + (int64_t)dice_roll(&dice, 16);
        }
        tick();
        cr_assert(i < 100 || only_leak(profile).state == LEAK_GROWING, "at tick %d", (int)i);
    }
    for (int i = 0; i < 100; i++) {
        ACTOR_SPEND(&workers[0], lines[0][2], [METRIC_SAMPLES] = 1);
        tick();
    }
    cr_expect_eq(logged(), 0);
}

Test(leak_log, the_rss_proves_a_leak_whose_line_is_charged_seldom)
{
    for (int i = 1; i <= 120; i++) {
        workers[0].status.rss_bytes += MB;
        if (i == 20 || i == 75 || i == 85)
            touch(2, (i == 20 ? 20 : i == 75 ? 45 : 10) * MB);
        if (i == 50)
            touch(1, 10 * MB);
        tick();
    }
    struct logged_leak entry = only_leak(profile);
    cr_expect(profile_line(profile, entry.leak.line_id).line == 2 && entry.state == LEAK_GROWING);
}

Test(leak_log, the_line_that_fills_a_leaked_block_is_not_reported_too)
{
    for (int i = 0; i < 80; i++) {
        allocate(0, 32, 0);
        touch(2, MB);
        tick();
    }
    cr_expect_eq(profile_line(profile, only_leak(profile).leak.line_id).line, 1);
}

Test(leak_log, filling_an_array_slowly_is_no_leak)
{
    allocate(0, 3200, 0);
    for (int i = 0; i < 80; i++) {
        touch(2, MB);
        tick();
    }
    cr_expect_eq(logged(), 0);
}

static void relay(struct encoder *encoder, struct feed *feed)
{
    struct buffer bytes = {0};
    struct error error;
    cr_assert(encoder_write(encoder, &bytes, SIZE_MAX));
    cr_assert(feed_bytes(feed, buffer_span(&bytes), &error), "%s", error.message);
    buffer_free(&bytes);
}

Test(leak_log, a_viewer_that_comes_late_is_told_of_it_and_of_its_end)
{
    play(8, 16, 0);
    play(600, 0, 0);
    struct profile *viewer = profile_new(NULL);
    struct encoder *encoder = encoder_new(profile);
    struct feed *feed = feed_new(viewer, NULL, NULL);
    relay(encoder, feed);
    struct logged_leak told = only_leak(viewer), own = only_leak(profile);
    cr_expect(told.state == LEAK_STOPPED && told.leak.grown_bytes == own.leak.grown_bytes);
    cr_expect_str_eq(code_text(&viewer->code, told.types.items[0].name), "Session");
    play(8, 0, 16);
    play(4, 0, 0);
    relay(encoder, feed);
    cr_expect_eq(leaks_log(viewer, SCOPE_YOURS)->all.count, 0);
    encoder_free(encoder);
    feed_free(feed);
    profile_free(viewer);
}
