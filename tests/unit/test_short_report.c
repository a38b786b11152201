#include <criterion/criterion.h>
#include <stdio.h>

#include "profile/model/collect.h"
#include "report/report.h"
#include "tests/unit/actor.h"
#include "tests/unit/rendering.h"
#include "tests/unit/trainer.h"

#define FILES 40

#define EXPECT_IN(text, part) cr_expect(strstr(text, part), "no \"%s\" in:\n%s", part, text)

static char *short_report(struct profile *profile, int width)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    struct report_options options = report_defaults(profile);
    options.width = width;
    cr_assert(report_short(out, profile, &options) && fclose(out) == 0);
    return text;
}

static size_t count_rows(const char *text)
{
    size_t count = 0;
    for (; (text = strchr(text, '\n')); text++)
        count++;
    return count;
}

/* Every file works, waits, leaks and copies, and there are as many notices as a profile holds. */
static struct profile *crowded_profile(void)
{
    struct profile *profile = profile_new(NULL);
    struct actor actor = actor_start(profile, (struct casting){0});
    uint64_t stacks[FILES];
    char text[400];
    for (int i = 0; i < FILES; i++) {
        (void)snprintf(text, sizeof text, "/app/part%d.py:5:step%d:4", i, i);
        stacks[i] = actor_stack(&actor, text);
    }
    for (int tick = 0; tick < 100; tick++) {
        for (int64_t i = 0; i < FILES; i++) {
            ACTOR_SPEND(&actor, stacks[i], [METRIC_NATIVE] = (i == 7 ? 61 : 1) * NS_PER_MS,
                        [METRIC_WAIT_LOCK] = (i + 10) * NS_PER_MS, [METRIC_ALLOC] = 20 * MB,
                        [METRIC_COPY] = 20 * MB);
            ACTOR_HOLD(&actor, stacks[i], [METRIC_LIVE] = MB + i * 1000, [METRIC_BLOCKS_BORN] = 2);
        }
        actor_tick(&actor, 100);
    }
    actor_exit(&actor);
    for (int i = 0; i < 64; i++) {
        (void)snprintf(text, sizeof text, "notice %d %0200d", i, 0);
        profile_add_notice(profile, 0, i == 63 ? NOTICE_ERROR : NOTICE_WARNING, span_of(text));
    }
    return profile;
}

Test(short_report, it_has_at_most_100_rows_at_any_width)
{
    struct profile *profile = crowded_profile();
    for (int width = 0; width < 130; width += 5) {
        char *text = short_report(profile, width);
        cr_expect_leq(count_rows(text), 100, "%s", text);
        if (!width || width >= 80) {
            EXPECT_IN(text, "notice 63");
            EXPECT_IN(text, "part7.py:5");
            EXPECT_IN(text, "Copied");
            EXPECT_IN(text, "-o report.txt");
        }
        free(text);
    }
    profile_free(profile);
}

Test(short_report, it_counts_what_it_leaves_out_and_the_whole_report_has_that)
{
    struct profile *profile = crowded_profile();
    char *text = short_report(profile, 0), *whole = render(profile, "text", NULL, NULL);
    EXPECT_IN(text, "The program used 10.0 s of CPU time. The largest part, 61%, went to "
                    "app/part7.py:5 in step7, mostly in native code.");
    EXPECT_IN(text, "  30%           3.0 s          on 30 other lines");
    EXPECT_IN(text, "4.9 s for a lock   app/part39.py:5");
    size_t shown = 0;
    for (const char *at = text; (at = strstr(at, "\n! ")); at++)
        shown += strncmp(at, "\n! and ", strlen("\n! and ")) != 0;
    char *rest = alloc_format("! and %zu more", FILES + 64 - shown);
    EXPECT_IN(text, rest);
    EXPECT_IN(whole, "notice 62");
    EXPECT_IN(whole, "/app/part39.py: 1% of the time");
    free(rest);
    free(whole);
    free(text);
    profile_free(profile);
}

Test(short_report, says_where_the_gpu_was_idle_and_who_held_its_memory_when_it_ran_out)
{
    struct profile *profile = profile_new(NULL);
    struct trainer trainer = trainer_start(profile, (struct casting){0});
    trainer.actor.status.flags |= STATUS_GPU_SCALED;
    trainer.actor.status.gpu_traced_ppm = 50000;
    trainer_run_out(&trainer);
    trainer_step(&trainer, 30 * MB);
    trainer_run_out(&trainer);
    trainer_step(&trainer, 0);
    actor_exit(&trainer.actor);
    char *text = short_report(profile, 0);
    EXPECT_IN(text, "GPU ~10%");
    EXPECT_IN(
        text,
        "\nGPU idle 50%: t.py:2\nGPU memory 130 MB, peak 830 MB, reserved but unused 640 MB\n");
    EXPECT_IN(text, "! out of GPU memory with 830 MB held and 12 MB reserved but unused: asked for "
                    "2.0 GB at t.py:3 (the last of 2 failures)\n");
    EXPECT_IN(text, "! GPU times (~) are scaled up from the 5.0% of the time that was traced\n");
    EXPECT_IN(text, "went to /t.py:4 in sync, mostly waiting for the GPU.\n");
    EXPECT_IN(text, "GPU memory when it last ran out: 830 MB\n"
                    "  700 MB  /t.py:3  forward\n"
                    "  100 MB  /t.py:1  build\n"
                    "   30 MB  /t.py:5  keep\n");
    EXPECT_IN(text, "Where the host was while the GPU was idle, for ~1.0 s\n"
                    "  800 ms  /t.py:2  load\n"
                    "  200 ms  /t.py:3  forward\n");
    EXPECT_IN(text, "GPU memory at the end: 130 MB\n  100 MB  /t.py:1  build\n");
    free(text);
    profile_free(profile);
}
