/* Device memory, idle time and waiting for the device, from an agent to every kind of reader. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "profile/feed/encoder.h"
#include "profile/model/marks.h"
#include "profile/model/model.h"
#include "profile/query/leak_stories.h"
#include "profile/query/summary.h"
#include "report/json.h"
#include "report/load.h"
#include "report/recorder.h"
#include "tests/unit/rendering.h"
#include "tests/unit/trainer.h"

#define EXPECT_IN(text, part) cr_expect(strstr(text, part), "no \"%s\" in:\n%s", part, text)

#define EXPECT_MB(profile, line, live, peak, at_peak, at_oom)                                      \
    do {                                                                                           \
        struct row row = row_at(profile, SCOPE_YOURS, "/t.py", line);                              \
        cr_expect_eq(row.cost.values[METRIC_GPU_LIVE], (live)*MB);                                 \
        cr_expect_eq(row.gpu_peak_bytes, (peak)*MB);                                               \
        cr_expect_eq(row.cost.values[METRIC_GPU_AT_PEAK], (at_peak)*MB);                           \
        cr_expect_eq(row.cost.values[METRIC_GPU_AT_OOM], (at_oom)*MB);                             \
    } while (0)

static struct summary summary_of(struct profile *profile, struct query query)
{
    struct summary summary;
    summary_query(&summary, profile, &query, 0);
    return summary;
}

static void train(struct trainer *trainer, int steps, int64_t kept_bytes)
{
    while (steps--)
        trainer_step(trainer, kept_bytes);
}

/* It keeps 30 MB, runs out, and keeps 200 MB more. */
static struct profile *troubled_run(void)
{
    struct profile *profile = profile_new(NULL);
    struct trainer trainer = trainer_start(profile, (struct casting){0});
    trainer.actor.status.flags |= STATUS_GPU_SCALED;
    trainer.actor.status.gpu_traced_ppm = 125000;
    train(&trainer, 3, 10 * MB);
    trainer_run_out(&trainer);
    trainer_step(&trainer, 200 * MB);
    trainer_step(&trainer, 0);
    actor_exit(&trainer.actor);
    return profile;
}

static void expect_troubles(struct profile *profile)
{
    EXPECT_MB(profile, LINE_MODEL, 100, 100, 100, 100);
    EXPECT_MB(profile, LINE_FORWARD, 0, 700, 600, 700);
    EXPECT_MB(profile, LINE_KEEP, 230, 230, 230, 30);
    struct summary summary = summary_of(profile, query_default(profile));
    cr_expect_eq(summary.gpu_peak_bytes, 930 * MB);
    cr_expect_eq(summary.gpu_traced_share, 0.125);
    cr_expect_eq(summary.basis.total.values[METRIC_GPU_SPARE], 640 * MB);
    cr_expect_eq(summary.basis.total.values[METRIC_GPU_IDLE], 2500 * NS_PER_MS);
    cr_expect_eq(summary.basis.total.values[METRIC_GPU_BUSY], 2500 * NS_PER_MS);
    cr_assert_eq(profile->events.all.count, 1);
    const struct logged_event *event = profile->events.all.items;
    cr_expect(event->kind == EVENT_GPU_OOM && event->size == 2048 * MB);
    cr_expect_eq(profile->code.frames.items[event->frame].key.number, LINE_FORWARD);
    cr_expect_str_eq(event->text, "out of GPU memory with 830 MB held and 12 MB reserved but "
                                  "unused: asked for 2.0 GB");
}

static struct profile *viewer_of(struct profile *profile)
{
    struct profile *viewer = profile_new(NULL);
    struct feed *feed = feed_new(viewer, NULL, NULL);
    struct encoder *encoder = encoder_new(profile);
    struct buffer bytes = {0};
    struct error error;
    encoder_write(encoder, &bytes, SIZE_MAX);
    cr_assert(feed_bytes(feed, buffer_span(&bytes), &error), "%s", error.message);
    buffer_free(&bytes);
    encoder_free(encoder);
    feed_free(feed);
    return viewer;
}

static struct profile *through_json(struct profile *profile)
{
    char *text = render(profile, "json", NULL, NULL);
    FILE *in = fmemopen(text, strlen(text), "r");
    struct profile *copy = profile_new(NULL);
    struct error error;
    cr_assert(json_read_profile(copy, in, &error), "%s", error.message);
    fclose(in);
    free(text);
    return copy;
}

Test(gpu_memory, has_the_same_figures_in_a_collector_a_viewer_and_json)
{
    struct profile *profile = troubled_run();
    struct profile *all[] = {profile, viewer_of(profile), through_json(profile)};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        expect_troubles(all[i]);
        profile_free(all[i]);
    }
}

Test(gpu_memory, is_named_in_json)
{
    struct profile *profile = troubled_run();
    char *text = render(profile, "json", NULL, NULL);
    EXPECT_IN(text, "\"gpu_traced_share\": 0.125,");
    EXPECT_IN(text, "\"gpu_busy_s\": 2.5, \"gpu_spare_bytes\": 671088640");
    EXPECT_IN(text, "\"gpu_wait_s\": 2.45, \"gpu_idle_s\": 0, ");
    EXPECT_IN(text, "\"gpu_idle_s\": 0.5, \"gpu_live_bytes\": 0, \"gpu_peak_bytes\": 734003200, "
                    "\"gpu_at_peak_bytes\": 629145600, \"gpu_at_oom_bytes\": 734003200");
    EXPECT_IN(text, "\"kind\": \"gpu_oom\"");
    EXPECT_IN(text, "\"wanted_bytes\": 2147483648, \"file\": \"/t.py\", \"line\": 3");
    free(text);
    profile_free(profile);
}

Test(gpu_memory, is_absent_from_json_with_an_older_agent)
{
    static const char *const fields[] = {"gpu_live", "gpu_peak", "gpu_at_",   "gpu_idle",
                                         "gpu_wait", "gpu_busy", "gpu_spare", "gpu_traced"};
    struct profile *profile = profile_new(NULL);
    struct actor actor = actor_start(profile, (struct casting){0});
    actor.status.flags = STATUS_GPU_TRACED;
    ACTOR_SPEND(&actor, actor_stack(&actor, "/t.py:1:f"), [METRIC_GPU] = NS_PER_S);
    actor_tick(&actor, 1000);
    actor_exit(&actor);
    char *text = render(profile, "json", NULL, NULL);
    EXPECT_IN(text, "\"gpu_s\": 1.0");
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        cr_expect_null(strstr(text, fields[i]), "%s", fields[i]);
    free(text);
    profile_free(profile);
}

Test(gpu_memory, in_a_window_is_a_level_but_in_json_a_change)
{
    struct profile *profile = troubled_run();
    struct report_options options = report_defaults(profile);
    options.query.window = WINDOW_RANGE;
    options.query.from_ns = ACTOR_EPOCH_NS + NS_PER_S;
    options.query.to_ns = ACTOR_EPOCH_NS + 3 * NS_PER_S;
    struct table table = {0};
    table_query(&table, profile, &options.query, TABLE_LINES);
    cr_expect_eq(row_in(&table, "/t.py", LINE_MODEL).cost.values[METRIC_GPU_LIVE], 100 * MB);
    cr_expect_eq(row_in(&table, "/t.py", LINE_KEEP).cost.values[METRIC_GPU_LIVE], 30 * MB);
    cr_expect_eq(row_in(&table, "/t.py", LINE_KEEP).cost.values[METRIC_GPU_AT_PEAK], 230 * MB);
    char *text = render(profile, "json", &options, NULL);
    EXPECT_IN(text, "\"gpu_live_bytes\": 20971520, \"gpu_peak_bytes\": 241172480");
    free(text);
    table_free(&table);
    profile_free(profile);
}

Test(gpu_memory, of_a_child_is_released_but_its_snapshots_stay)
{
    struct profile *profile = profile_new(NULL);
    struct actor parent = actor_start(profile, (struct casting){0});
    struct trainer child = trainer_start(profile, (struct casting){.pid = 101, .ppid = 100});
    train(&child, 2, 10 * MB);
    trainer_run_out(&child);
    actor_vanish(&child.actor);
    actor_tick(&parent, 4000);
    actor_exit(&parent);
    EXPECT_MB(profile, LINE_MODEL, 0, 100, 100, 100);
    EXPECT_MB(profile, LINE_KEEP, 0, 20, 20, 20);
    cr_expect_eq(summary_of(profile, (struct query){0}).basis.total.values[METRIC_GPU_SPARE], 0);
    cr_expect_eq(summary_of(profile, (struct query){.process = 2}).gpu_peak_bytes, 820 * MB);
    profile_free(profile);
}

Test(gpu_memory, is_restated_on_a_new_connection_and_snapshots_are_the_collectors)
{
    struct profile *profile = profile_new(NULL);
    struct trainer trainer = trainer_start(profile, (struct casting){.key = 7});
    train(&trainer, 2, 10 * MB);
    actor_vanish(&trainer.actor);
    trainer = trainer_start(profile, (struct casting){.key = 7, .start_ms = 2000});
    ACTOR_HOLD(&trainer.actor, trainer.stacks[LINE_KEEP], [METRIC_GPU_LIVE] = 20 * MB,
               [METRIC_GPU_AT_PEAK] = MB, [METRIC_GPU_AT_OOM] = MB, [METRIC_GPU_SPARE] = MB);
    actor_tick(&trainer.actor, 1000);
    actor_exit(&trainer.actor);
    EXPECT_MB(profile, LINE_MODEL, 100, 100, 100, 0);
    EXPECT_MB(profile, LINE_KEEP, 20, 20, 10, 0);
    cr_expect_eq(summary_of(profile, (struct query){0}).basis.total.values[METRIC_GPU_SPARE],
                 640 * MB);
    profile_free(profile);
}

Test(gpu_memory, follows_a_package_that_is_marked_as_yours)
{
    struct profile *profile = profile_new(NULL);
    struct trainer trainer = trainer_start(profile, (struct casting){0});
    ACTOR_HOLD(&trainer.actor, trainer.other_forward, [METRIC_GPU_LIVE] = 50 * MB);
    actor_tick(&trainer.actor, 1000);
    actor_exit(&trainer.actor);
    marks_toggle(profile, profile_find_file(profile, "/site-packages/nn.py"), true);
    EXPECT_MB(profile, LINE_FORWARD, 0, 0, 0, 0);
    cr_expect_eq(row_at(profile, SCOPE_YOURS, "/site-packages/nn.py", 2).gpu_peak_bytes, 50 * MB);
    profile_free(profile);
}

Test(gpu_memory, waiting_for_the_device_makes_no_line_hot)
{
    struct profile *profile = troubled_run();
    struct row sync = row_at(profile, SCOPE_YOURS, "/t.py", LINE_SYNC);
    cr_expect_eq(sync.cost.values[METRIC_NATIVE], 2500 * NS_PER_MS);
    cr_expect_not(sync.hot);
    profile_free(profile);

    /* A tenth of the CPU time, and all of the work. */
    profile = profile_new(NULL);
    struct actor actor = actor_start(profile, (struct casting){0});
    ACTOR_SPEND(&actor, actor_stack(&actor, "/t.py:1:f"), [METRIC_PYTHON] = NS_PER_S);
    ACTOR_SPEND(&actor, actor_stack(&actor, "/t.py:2:f"), [METRIC_NATIVE] = 9 * NS_PER_S,
                [METRIC_GPU_WAIT] = 9 * NS_PER_S);
    actor_tick(&actor, 10000);
    actor_exit(&actor);
    cr_expect(row_at(profile, SCOPE_YOURS, "/t.py", 1).hot);
    profile_free(profile);
}

static void expect_leaks(struct profile *profile)
{
    struct leak_stories stories = {0};
    leak_stories_query(&stories, profile, &(struct query){0});
    cr_assert_eq(stories.all.count, 2);
    const struct leak_story *gpu = stories.all.items, *host = gpu + 1;
    cr_expect(gpu->leak.on_gpu && !host->leak.on_gpu && gpu->leak.line_id == host->leak.line_id);
    cr_expect(gpu->state == LEAK_GROWING && gpu->processes == 1 && host->processes == 1);
    cr_expect_eq(gpu->leak.bytes_per_s, 50 * MB);
    cr_expect_eq(gpu->leak.grown_bytes, 1000 * MB);
    cr_expect_eq(host->leak.bytes_per_s, MB);
    struct row row = row_at(profile, SCOPE_YOURS, "/t.py", LINE_KEEP);
    cr_expect(row.gpu_leak_bytes_per_s == 50 * MB && row.leak_bytes_per_s == MB);
    free(stories.all.items);
}

Test(gpu_memory, leaks_apart_from_the_hosts_on_the_same_line)
{
    struct profile *profile = profile_new(NULL);
    struct trainer trainer = trainer_start(profile, (struct casting){0});
    for (int step = 0; step < 20; step++) {
        ACTOR_HOLD(&trainer.actor,
                   trainer.stacks[LINE_KEEP], [METRIC_LIVE] = MB, [METRIC_BLOCKS_BORN] = 8);
        trainer_step(&trainer, 50 * MB);
    }
    actor_exit(&trainer.actor);
    char *json = render(profile, "json", NULL, NULL), *text = render(profile, "text", NULL, NULL);
    EXPECT_IN(
        json,
        "\"grown_bytes\": 1048576000, \"grown_s\": 20.0, \"types\": [], \"device\": \"gpu\"}");
    cr_expect_null(strstr(strstr(json, "\"device\"") + 1, "\"device\""));
    EXPECT_IN(text, "! GPU leak at t.py:5, +50 MB/s (98%)\n! leak at t.py:5, +1.0 MB/s (98%)");
    free(json);
    free(text);
    struct profile *all[] = {profile, viewer_of(profile), through_json(profile)};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        expect_leaks(all[i]);
        profile_free(all[i]);
    }
}

Test(gpu_memory, leaks_neither_by_a_model_nor_by_steps_nor_once_freed)
{
    struct profile *profile = profile_new(NULL);
    struct trainer trainer = trainer_start(profile, (struct casting){0});
    uint64_t dice = 1;
    /* Intervals end anywhere in a step. */
    for (int64_t step = 0, held = 0; step < 120; step++) {
        int64_t change = (int64_t)dice_roll(&dice, 3000) * MB - held;
        held += change;
        ACTOR_HOLD(&trainer.actor, trainer.other_forward, [METRIC_GPU_LIVE] = change,
                   [METRIC_GPU_BLOCKS_BORN] = 500, [METRIC_GPU_BLOCKS_FREED] = 500);
        trainer_step(&trainer, 0);
        cr_assert_eq(leaks_log(profile, SCOPE_YOURS)->all.count, 0);
    }
    train(&trainer, 20, 10 * MB);
    cr_expect_eq(leaks_log(profile, SCOPE_YOURS)->all.count, 1);
    ACTOR_HOLD(
        &trainer.actor,
        trainer.stacks[LINE_KEEP], [METRIC_GPU_LIVE] = -200 * MB, [METRIC_GPU_BLOCKS_FREED] = 20);
    train(&trainer, 3, 0);
    cr_expect_eq(leaks_log(profile, SCOPE_YOURS)->all.count, 0);
    actor_exit(&trainer.actor);
    profile_free(profile);
}

Test(gpu_memory, leak_of_a_worker_outlives_it)
{
    struct profile *profile = profile_new(NULL);
    struct actor parent = actor_start(profile, (struct casting){0});
    struct trainer child = trainer_start(profile, (struct casting){.pid = 101, .ppid = 100});
    train(&child, 20, 10 * MB);
    actor_exit(&child.actor);
    actor_tick(&parent, 21000);
    const struct leak_log *log = leaks_log(profile, SCOPE_YOURS);
    cr_assert_eq(log->all.count, 1);
    const struct logged_leak *entry = log->all.items;
    cr_expect(entry->leak.on_gpu && entry->state == LEAK_PROCESS_ENDED && entry->pid == 101);
    actor_exit(&parent);
    profile_free(profile);
}

static char folder[] = "/tmp/pytop-gpu-XXXXXX";

static void remove_folder(void)
{
    char *command = alloc_format("rm -r %s", folder);
    cr_expect_eq(system(command), 0);
    free(command);
}

/* It runs out in its 11th second. Files of the folder are an hour long. */
static void record_run(int64_t at_s, uint64_t pid, int steps)
{
    struct profile *profile = profile_new(NULL);
    struct error error;
    profile->calendar_offset_ns = (1798588800 + at_s) * NS_PER_S - ACTOR_EPOCH_NS;
    struct recorder *recorder = recorder_new(folder, RECORDER_DEFAULT_KEEP_BYTES, profile, &error);
    struct trainer trainer = trainer_start(profile, (struct casting){.pid = pid});
    for (int step = 0; step < steps; step++) {
        if (step == 10)
            trainer_run_out(&trainer);
        else
            trainer_step(&trainer, step < 10 ? MB : step == 100 ? 5 * MB : 0);
        recorder_update(recorder);
    }
    actor_exit(&trainer.actor);
    recorder_finish(recorder);
    recorder_free(recorder);
    profile_free(profile);
}

static struct profile *open_part(const char *from, const char *to)
{
    struct profile *profile = profile_new(NULL);
    struct error error;
    cr_assert(load_part(profile, folder, from, to, &error), "%s", error.message);
    return profile;
}

Test(gpu_memory, is_restated_in_rotated_files_and_kept_in_excerpts, .fini = remove_folder)
{
    cr_assert(mkdtemp(folder));
    record_run(0, 100, 4000);
    record_run(5000, 200, 20);
    struct profile *part = open_part("3800", "3900");
    EXPECT_MB(part, LINE_MODEL, 100, 100, 100, 100);
    EXPECT_MB(part, LINE_KEEP, 15, 15, 10, 10);
    struct summary summary = summary_of(part, query_default(part));
    cr_expect_eq(summary.basis.total.values[METRIC_GPU_SPARE], 640 * MB);
    cr_expect_eq(summary.basis.total.values[METRIC_GPU_IDLE], 50 * NS_PER_S);
    profile_free(part);

    part = open_part("2", "5");
    EXPECT_MB(part, LINE_KEEP, 5, 5, 4, 0);
    profile_free(part);

    /* The first run's memory has gone, but not what it held when it ran out. */
    part = open_part(NULL, NULL);
    EXPECT_MB(part, LINE_MODEL, 100, 100, 200, 200);
    EXPECT_MB(part, LINE_FORWARD, 0, 700, 1400, 1400);
    profile_free(part);
}
