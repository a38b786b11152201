#include <criterion/criterion.h>

#include "profile/feed/encoder.h"
#include "profile/model/marks.h"
#include "profile/query/leaks.h"
#include "tests/unit/actor.h"

#define MAIN "/app/main.py"
#define VENDORED "/app/vendor/old/tool.py"
#define SHOP "/app/venv/lib/python3.12/site-packages/shop/cart.py"
#define JSON "/usr/lib/python3.12/json/decoder.py"

struct scene {
    struct profile *profile;
    struct actor actor;
    uint64_t shop, vendored;
};

/* Each tenth of a second, shop leaks through json and the vendored code only works. */
static void play(struct scene *scene, int ticks)
{
    for (int i = 0; i < ticks; i++) {
        ACTOR_SPEND(&scene->actor, scene->shop, [METRIC_PYTHON] = 7, [METRIC_ALLOC] = MB);
        ACTOR_HOLD(&scene->actor, scene->shop, [METRIC_LIVE] = MB, [METRIC_BLOCKS_BORN] = 2);
        ACTOR_SPEND(&scene->actor, scene->vendored, [METRIC_PYTHON] = 3);
        actor_tick(&scene->actor, 100);
    }
}

static struct scene start(void)
{
    struct scene scene = {.profile = profile_new(NULL)};
    scene.actor = actor_start(scene.profile, (struct casting){0});
    scene.shop = actor_stack(&scene.actor, MAIN ":1:<module>;" SHOP ":2:add;" JSON ":3:decode");
    scene.vendored = actor_stack(&scene.actor, MAIN ":4:<module>;" VENDORED ":5:run");
    query_keep_sums(scene.profile);
    play(&scene, 100);
    return scene;
}

static void finish(struct scene *scene)
{
    actor_exit(&scene->actor);
    profile_free(scene->profile);
}

static void mark(struct profile *profile, const char *file, uint32_t line, bool yours)
{
    struct place place = row_at(profile, SCOPE_YOURS, file, line).place;
    for (uint32_t id = 1; !place.file || strcmp(place.file, file) != 0; id++)
        place = profile_file(profile, id);
    cr_assert(marks_toggle(profile, place.file_id, yours));
    query_keep_sums(profile);
}

static void expect_on(struct profile *profile, const char *file, uint32_t line, int64_t ticks)
{
    struct row row = row_at(profile, SCOPE_YOURS, file, line);
    cr_expect_eq(row.cost.values[METRIC_PYTHON], 7 * ticks);
    cr_expect(row.held_bytes == ticks * MB && row.peak_bytes == ticks * MB);
    cr_expect(row.place.yours && row.leak_likelihood >= 0.95);
    size_t leaks;
    struct query query = query_default(profile);
    leaks_query(profile, &query, &leaks);
    cr_expect_eq(leaks, 1);
}

Test(marks, past_and_later_costs_move_to_a_marked_package_and_back)
{
    struct scene scene = start();
    expect_on(scene.profile, MAIN, 1, 100);
    mark(scene.profile, SHOP, 2, true);
    expect_on(scene.profile, SHOP, 2, 100);
    cr_expect_null(row_at(scene.profile, SCOPE_YOURS, MAIN, 1).place.file);
    play(&scene, 20);
    expect_on(scene.profile, SHOP, 2, 120);
    mark(scene.profile, SHOP, 2, false);
    expect_on(scene.profile, MAIN, 1, 120);
    char *text = marks_describe(scene.profile);
    cr_expect_null(strstr(text, "marked"), "%s", text);
    free(text);
    finish(&scene);
}

Test(marks, a_folder_takes_in_those_below_it_but_no_environment)
{
    struct scene scene = start();
    mark(scene.profile, VENDORED, 5, false);
    cr_expect_eq(row_at(scene.profile, SCOPE_YOURS, MAIN, 4).cost.values[METRIC_PYTHON], 300);
    mark(scene.profile, SHOP, 2, true);
    mark(scene.profile, VENDORED, 5, true);
    mark(scene.profile, MAIN, 1, false);
    expect_on(scene.profile, SHOP, 2, 100);
    cr_expect_not(row_at(scene.profile, SCOPE_YOURS, VENDORED, 5).place.yours);
    char *text = marks_describe(scene.profile);
    cr_expect(strstr(text, "; marked as yours: shop; marked as not yours: /app/"), "%s", text);
    free(text);
    finish(&scene);
}

static void relay(struct encoder *encoder, struct feed *feed)
{
    struct buffer bytes = {0};
    struct error error;
    encoder_flush(encoder);
    cr_assert(encoder_write(encoder, &bytes, SIZE_MAX));
    cr_assert(feed_bytes(feed, buffer_span(&bytes), &error), "%s", error.message);
    buffer_free(&bytes);
}

Test(marks, a_viewer_keeps_its_marks_and_its_recording_has_them)
{
    struct scene scene = start();
    struct profile *viewer = profile_new(NULL), *reopened = profile_new(NULL);
    struct feed *live = feed_new(viewer, NULL, NULL), *file = feed_new(reopened, NULL, NULL);
    struct encoder *collector = encoder_new(scene.profile), *recorder = encoder_new(viewer);
    relay(collector, live);
    relay(recorder, file);
    expect_on(reopened, MAIN, 1, 100);
    for (int turn = 1; turn <= 2; turn++) {
        mark(viewer, SHOP, 2, turn == 1);
        play(&scene, 20);
        relay(collector, live);
        relay(recorder, file);
        expect_on(scene.profile, MAIN, 1, 100 + 20 * turn);
        expect_on(viewer, turn == 1 ? SHOP : MAIN, turn == 1 ? 2 : 1, 100 + 20 * turn);
        expect_on(reopened, turn == 1 ? SHOP : MAIN, turn == 1 ? 2 : 1, 100 + 20 * turn);
    }
    encoder_free(recorder);
    encoder_free(collector);
    feed_free(live);
    feed_free(file);
    profile_free(reopened);
    profile_free(viewer);
    finish(&scene);
}
