/* Whatever a profile holds, and whenever and however fast a viewer reads, it ends up with the same.
 */
#include <criterion/criterion.h>
#include <stdio.h>

#include "profile/feed/encoder.h"
#include "profile/model/collect.h"
#include "profile/query/resident.h"
#include "profile/query/summary.h"
#include "tests/unit/rendering.h"
#include "tests/unit/shop.h"

#define SEEDS 25
#define ACTORS 4
#define STACKS 12

struct viewer {
    struct profile *profile;
    struct feed *feed;
    struct encoder *encoder;
};

static struct viewer join(struct profile *source, struct profile *into)
{
    return (struct viewer){into, feed_new(into, NULL, NULL), encoder_new(source)};
}

/* Returns whether it is up to date. */
static bool read_some(struct viewer *viewer, size_t limit)
{
    struct buffer bytes = {0};
    struct error error;
    bool done = encoder_write(viewer->encoder, &bytes, limit);
    cr_assert(feed_bytes(viewer->feed, buffer_span(&bytes), &error), "%s", error.message);
    buffer_free(&bytes);
    return done;
}

static void leave(struct viewer *viewer)
{
    while (!read_some(viewer, 1000))
        cr_assert_not(profile_run(viewer->profile).finished);
    encoder_free(viewer->encoder);
    feed_free(viewer->feed);
}

struct player {
    struct actor actor;
    uint64_t stacks[STACKS];
    bool alive;
};

static uint64_t random_stack(struct actor *actor, uint64_t *dice)
{
    static const char *const files[] = {"/app/a.py", "/app/caf\xe9.py", "/v/site-packages/b.py",
                                        "<string>", "/lib/c.so"};
    char frames[512] = "/app/a.py:1:<module>";
    for (uint64_t depth = dice_roll(dice, 5); depth; depth--) {
        int line = 2 + (int)dice_roll(dice, 6);
        snprintf(frames + strlen(frames), 64, ";%s:%d:f%d", files[dice_roll(dice, COUNT_OF(files))],
                 line, line / 2);
    }
    return actor_stack(actor, frames);
}

static void play(struct player *player, struct profile *profile, int tick, uint64_t *dice)
{
    struct actor *actor = &player->actor;
    uint64_t pages = ~*dice;
    if (!player->alive) {
        *actor = actor_start(profile, (struct casting){.pid = 100 + dice_roll(dice, 1 << 20),
                                                       .command = "python|-c|def f1(): pass",
                                                       .measured = UINT8_MAX,
                                                       .start_ms = 100 * tick});
        for (int i = 0; i < STACKS; i++)
            player->stacks[i] = random_stack(actor, dice);
    }
    for (uint64_t left = dice_roll(dice, 6); left; left--) {
        struct delta_entry entry = {.stack = player->stacks[dice_roll(dice, STACKS)],
                                    .thread = dice_roll(dice, 4)};
        entry.values[dice_roll(dice, METRIC_RSS)] = (int64_t)dice_roll(dice, 100 * MB);
        if (!entry.thread) {
            entry.values[METRIC_LIVE] = (int64_t)dice_roll(dice, 8 * MB) - 3 * MB;
            entry.values[METRIC_RESIDENT] = (int64_t)dice_roll(&pages, 8 * MB) - 4 * MB;
            entry.values[METRIC_FIRST_TOUCHED] = (int64_t)dice_roll(&pages, 8 * MB) - 4 * MB;
        }
        actor_add(actor, entry);
    }
    if (dice_roll(dice, 50) == 0)
        actor_say(actor, &(struct record){RECORD_LOOP_BLOCK,
                                          .loop_block = {1, 2, player->stacks[0],
                                                         (uint64_t)actor->now_ns, NS_PER_S}});
    actor->status.rss_bytes = dice_roll(dice, 100 * MB);
    actor->status.shared_bytes = dice_roll(&pages, 20 * MB);
    actor->status.kept_bytes = dice_roll(&pages, 20 * MB);
    actor_tick(actor, 100);
    player->alive = dice_roll(dice, 80) != 0;
    if (!player->alive)
        actor_exit(actor);
}

static void expect_same(struct profile *expected, struct profile *got, uint64_t seed)
{
    struct query query = query_default(got);
    struct peak peak = {0};
    peak_query(&peak, got, &query, MOMENT_RSS_PEAK);
    cr_expect_eq(peak.table.basis.total.values[METRIC_AT_PEAK], peak.rss.parts.lines);
    peak_free(&peak);
    for (int scope = 0; scope < SCOPE_COUNT; scope++) {
        char *a = render(expected, "json", &(struct report_options){.query.scope = scope}, NULL);
        char *b = render(got, "json", &(struct report_options){.query.scope = scope}, NULL);
        size_t at = 0;
        while (a[at] && a[at] == b[at])
            at++;
        at -= at > 60 && a[at] ? 60 : 0;
        cr_expect_str_eq(a, b, "seed %d:\n%.150s\n%.150s", (int)seed, a + at, b + at);
        free(a);
        free(b);
    }
    char *a = render(expected, "folded", NULL, NULL), *b = render(got, "folded", NULL, NULL);
    cr_expect_str_eq(a, b);
    free(a);
    free(b);
    cr_expect(span_equal(profile_output(expected, NULL), profile_output(got, NULL)));
    cr_expect(profile_run(got).finished);
}

static void round_trip(uint64_t seed)
{
    uint64_t dice = seed << 32;
    struct profile *profile = profile_new(NULL);
    struct player players[ACTORS] = {0};
    struct record_run run = {.pid = 99, .start_ns = ACTOR_EPOCH_NS, .command = span_of("sh")};
    profile_set_run(profile, &run);
    /* One keeps up, one reads a trickle, one stalls, and one comes after the end. */
    struct viewer viewers[4];
    for (int i = 0; i < 3; i++)
        viewers[i] = join(profile, profile_new(NULL));
    int ticks = 1 + (int)dice_roll(&dice, 1200);
    for (int tick = 0; tick < ticks; tick++) {
        for (int i = 0; i < ACTORS; i++)
            play(&players[i], profile, tick, &dice);
        for (struct source_request request; profile_next_source_request(profile, &request);)
            profile_set_source(profile, request.file_id, SOURCE_PRESENT, span_of("a\nb\nc\n"));
        profile_add_output(profile, span_of("tick\n"));
        cr_assert(read_some(&viewers[0], SIZE_MAX));
        read_some(&viewers[1], dice_roll(&dice, 60));
    }
    for (int i = 0; i < ACTORS; i++)
        if (players[i].alive)
            actor_vanish(&players[i].actor);
    run.end_ns = (uint64_t)profile_run(profile).now_ns;
    profile_set_run(profile, &run);
    viewers[3] = join(profile, profile_new(NULL));
    for (size_t i = 0; i < COUNT_OF(viewers); i++) {
        leave(&viewers[i]);
        expect_same(profile, viewers[i].profile, seed);
        profile_free(viewers[i].profile);
    }
    profile_free(profile);
}

Test(encoder, every_viewer_of_a_random_run_gets_the_same_profile)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        round_trip(seed);
}

Test(encoder, a_viewer_with_another_scope_gets_its_own_peaks)
{
    struct profile *profile = profile_new(NULL);
    struct actor actor = actor_start(profile, (struct casting){0});
    ACTOR_HOLD(&actor,
               actor_stack(&actor, "/a.py:1:f;/v/site-packages/b.py:2:g"), [METRIC_LIVE] = 9 * MB);
    actor_tick(&actor, 100);
    actor_exit(&actor);
    struct viewer viewer = join(profile, profile_new(&(struct profile_options){.only = ".py"}));
    leave(&viewer);
    cr_expect_eq(row_at(viewer.profile, SCOPE_YOURS, "/a.py", 1).peak_bytes, 0);
    cr_expect_eq(row_at(viewer.profile, SCOPE_YOURS, "/v/site-packages/b.py", 2).peak_bytes,
                 9 * MB);
    profile_free(viewer.profile);
    profile_free(profile);
}

Test(encoder, two_collectors_merge_into_one_profile)
{
    struct profile *first = shop_profile(), *second = profile_new(NULL), *both = profile_new(NULL);
    struct actor actor = actor_start(second, (struct casting){.key = 77});
    ACTOR_SPEND(&actor, actor_stack(&actor, SHOP ":7:total:6"), [METRIC_PYTHON] = NS_PER_S);
    actor_tick(&actor, 10000);
    struct viewer viewers[] = {join(first, both), join(second, both)};
    encoder_flush(viewers[1].encoder);
    read_some(&viewers[1], SIZE_MAX);
    leave(&viewers[0]);
    leave(&viewers[1]);
    cr_expect_eq(row_at(both, SCOPE_YOURS, SHOP, 7).cost.values[METRIC_PYTHON], 5 * NS_PER_S);
    struct run run = profile_run(both);
    cr_expect(run.processes == 3 && run.live_processes == 1);
    cr_expect_float_eq((double)(run.now_ns - run.start_ns) / NS_PER_S, 10, 1);
    actor_exit(&actor);
    profile_free(first);
    profile_free(second);
    profile_free(both);
}
