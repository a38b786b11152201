#include <criterion/criterion.h>
#include <stdio.h>

#include "profile/model/model.h"
#include "tests/unit/actor.h"

struct scene {
    struct profile *profile;
    struct actor actor;
    uint64_t stack;
};

static struct scene open_scene(void)
{
    struct scene scene = {.profile = profile_new(NULL)};
    scene.actor = actor_start(scene.profile, (struct casting){0});
    scene.stack = actor_stack(&scene.actor, "/a.py:1:f");
    return scene;
}

static void play(struct scene *scene, int tenths, int percent, int64_t rss_mb)
{
    for (int i = 0; i < tenths; i++) {
        ACTOR_SPEND(&scene->actor, scene->stack, [METRIC_PYTHON] = percent * NS_PER_MS);
        scene->actor.status.rss_bytes = (uint64_t)(rss_mb * MB);
        actor_tick(&scene->actor, 100);
    }
}

/* `texts` has a newline after each. */
static void expect_events(struct scene *scene, const char *texts)
{
    char found[1024] = "";
    for (size_t i = 0; i < scene->profile->events.all.count; i++)
        snprintf(found + strlen(found), sizeof found - strlen(found), "%s\n",
                 scene->profile->events.all.items[i].text);
    cr_expect_str_eq(found, texts);
    actor_exit(&scene->actor);
    profile_free(scene->profile);
}

Test(jumps, a_start_steady_work_and_slow_growth_are_none)
{
    struct scene scene = open_scene();
    play(&scene, 10, 100, 20);
    play(&scene, 10, 100, 200);
    for (int second = 0; second < 300; second++)
        play(&scene, 10, 80 + second % 20, 400 + second);
    expect_events(&scene, "");
}

Test(jumps, a_short_burst_is_none)
{
    struct scene scene = open_scene();
    for (int i = 0; i < 20; i++) {
        play(&scene, 100, 2, 50);
        play(&scene, 3, 100, 80);
    }
    expect_events(&scene, "");
}

Test(jumps, one_with_a_pause_in_it_is_one)
{
    struct scene scene = open_scene();
    play(&scene, 120, 5, 50);
    play(&scene, 120, 100, 50);
    play(&scene, 12, 5, 50);
    play(&scene, 120, 100, 50);
    play(&scene, 120, 5, 50);
    expect_events(&scene, "CPU rose from 5% to 100%\n");
}

Test(jumps, a_new_level_is_told_once)
{
    struct scene scene = open_scene();
    play(&scene, 120, 5, 50);
    play(&scene, 12000, 100, 500);
    expect_events(&scene, "memory rose from 50 MB to 500 MB\nCPU rose from 5% to 100%\n");
}

Test(jumps, memory_that_comes_and_goes_within_a_second_counts)
{
    struct scene scene = open_scene();
    play(&scene, 120, 5, 50);
    play(&scene, 5, 5, 900);
    play(&scene, 120, 5, 50);
    expect_events(&scene, "memory rose from 50 MB to 900 MB\n");
}

Test(jumps, cpu_time_without_a_sample_does_not_end_a_wait)
{
    struct profile *profile = profile_new(NULL);
    struct actor actor = actor_start(profile, (struct casting){0});
    uint64_t stack = actor_stack(&actor, "/a.py:1:main");
    const struct thread *thread = profile_thread(profile_process_at(profile, 0), 2);
    int64_t ran_ns = thread->ran_ns;
    for (int i = 0; i < 3; i++) {
        ACTOR_SPEND(&actor, stack, [METRIC_NATIVE] = 4000, [METRIC_WAIT_LOCK] = NS_PER_S);
        actor_tick(&actor, 1000);
    }
    cr_expect_eq(thread->ran_ns, ran_ns);
    ACTOR_SPEND(&actor, stack, [METRIC_WAIT_GIL] = NS_PER_S);
    actor_tick(&actor, 1000);
    cr_expect_gt(thread->ran_ns, ran_ns);
    actor_vanish(&actor);
    profile_free(profile);
}
