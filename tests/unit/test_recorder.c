#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "profile/model/model.h"
#include "profile/query/change.h"
#include "profile/query/events.h"
#include "profile/query/summary.h"
#include "report/load.h"
#include "report/recorder.h"
#include "report/recording.h"
#include "report/recording_folder.h"
#include "report/replay.h"
#include "tests/unit/actor.h"

/* 2026-12-30 00:00:00 UTC. */
#define MIDNIGHT_NS (INT64_C(1798588800) * NS_PER_S)
#define HOUR_S 3600
#define SPIKE_S (3 * HOUR_S + 12 * 60)

static char folder[] = "/tmp/pytop-recorder-XXXXXX";

static void make_folder(void)
{
    setenv("TZ", "UTC", 1);
    cr_assert(mkdtemp(folder));
}

static void remove_folder(void)
{
    char *command = alloc_format("rm -r %s", folder);
    cr_expect_eq(system(command), 0);
    free(command);
}

TestSuite(recorder, .init = make_folder, .fini = remove_folder);

/* A service that uses 10% of a core, holds a table of 100 MB, and gains a kilobyte a second. */
struct service {
    struct profile *profile;
    struct recorder *recorder;
    struct actor actor;
    uint64_t serve, spike, table, grow;
};

static void hold(struct service *service, uint64_t stack, int64_t bytes)
{
    ACTOR_HOLD(&service->actor, stack, [METRIC_LIVE] = bytes, [METRIC_RESIDENT] = bytes);
    service->actor.status.rss_bytes += (uint64_t)bytes;
}

static struct service start(int64_t at_s, int64_t keep_bytes)
{
    struct service service = {.profile = profile_new(NULL)};
    struct error error;
    service.profile->calendar_offset_ns = MIDNIGHT_NS + at_s * NS_PER_S - ACTOR_EPOCH_NS;
    service.recorder = recorder_new(folder, keep_bytes, service.profile, &error);
    service.actor =
        actor_start(service.profile,
                    (struct casting){
                        .key = 1, .measured = MEASURED_TIME | MEASURED_MEMORY | MEASURED_RESIDENT});
    service.serve = actor_stack(&service.actor, "/a.py:9:main;/a.py:1:serve");
    service.spike = actor_stack(&service.actor, "/a.py:9:main;/a.py:2:spike");
    service.table = actor_stack(&service.actor, "/a.py:9:main;/a.py:3:table");
    service.grow = actor_stack(&service.actor, "/a.py:9:main;/a.py:4:grow");
    hold(&service, service.table, 100 * MB);
    return service;
}

static void run(struct service *service, int seconds, bool spikes)
{
    for (int i = 0; i < seconds; i++) {
        ACTOR_SPEND(&service->actor, service->serve, [METRIC_PYTHON] = 100 * NS_PER_MS);
        ACTOR_SPEND(&service->actor, service->spike, [METRIC_PYTHON] = spikes * (900 * NS_PER_MS));
        hold(service, service->grow, 1024);
        actor_tick(&service->actor, 1000);
        recorder_update(service->recorder);
    }
}

static void spike(struct service *service)
{
    hold(service, service->spike, 400 * MB);
    run(service, 20, true);
    hold(service, service->spike, -400 * MB);
}

static void stop(struct service *service)
{
    actor_exit(&service->actor);
    recorder_finish(service->recorder);
    recorder_free(service->recorder);
    profile_free(service->profile);
}

static void record_a_night(void)
{
    struct service service = start(0, RECORDER_DEFAULT_KEEP_BYTES);
    run(&service, SPIKE_S, false);
    spike(&service);
    run(&service, 5 * HOUR_S - SPIKE_S - 20, false);
    stop(&service);
}

static struct profile *open_part(const char *path, const char *from, const char *to)
{
    struct profile *profile = profile_new(NULL);
    struct error error;
    cr_assert(load_part(profile, path, from, to, &error), "%s", error.message);
    return profile;
}

static int64_t value_at(struct profile *profile, uint32_t line, enum metric metric)
{
    return row_at(profile, SCOPE_YOURS, "/a.py", line).cost.values[metric];
}

static struct summary summary_of(struct profile *profile)
{
    struct summary summary;
    struct query query = query_default(profile);
    summary_query(&summary, profile, &query, 0);
    return summary;
}

static struct event only_event(struct profile *profile, enum event_kind kind)
{
    struct events events = {0};
    struct query query = query_default(profile);
    struct event found = {0};
    events_query(&events, profile, &query);
    for (size_t i = 0; i < events.all.count; i++) {
        cr_assert(events.all.items[i].kind != kind || !found.kind, "%s", events.all.items[i].text);
        found = events.all.items[i].kind == kind ? events.all.items[i] : found;
    }
    events_free(&events);
    cr_assert(found.kind);
    return found;
}

static double seconds_of(struct profile *profile, int64_t time_ns)
{
    return (double)(time_ns + profile->calendar_offset_ns - MIDNIGHT_NS) / NS_PER_S;
}

Test(recorder, a_folder_opens_as_one_run_with_every_cost_once)
{
    record_a_night();
    struct profile *profile = open_part(folder, NULL, NULL);
    cr_expect_eq(value_at(profile, 1, METRIC_PYTHON), 5 * HOUR_S * (100 * NS_PER_MS));
    cr_expect_eq(value_at(profile, 2, METRIC_PYTHON), 18 * NS_PER_S);
    cr_expect_eq(value_at(profile, 3, METRIC_LIVE), 100 * MB);
    cr_expect_eq(value_at(profile, 4, METRIC_RESIDENT), 5 * HOUR_S * 1024);
    cr_expect_eq(value_at(profile, 2, METRIC_AT_PEAK), 400 * MB);
    cr_expect_eq(row_at(profile, SCOPE_YOURS, "/a.py", 2).peak_bytes, 400 * MB);
    cr_expect_eq(summary_of(profile).memory_bytes, 100 * MB + 5 * HOUR_S * 1024);
    cr_expect_eq(profile_run(profile).processes, 1);
    cr_expect_eq(profile_notice_count(profile), 0);
    profile_free(profile);
}

Test(recorder, each_file_opens_alone_with_what_was_held)
{
    record_a_night();
    struct folder_files files = {0};
    int64_t cpu_ns = 0;
    cr_assert(recording_folder_list(folder, &files));
    cr_expect_geq(files.count, 5);
    for (size_t i = 0; i < files.count; i++) {
        struct profile *profile = open_part(files.items[i].path, NULL, NULL);
        cpu_ns += value_at(profile, 1, METRIC_PYTHON);
        cr_expect_eq(value_at(profile, 3, METRIC_LIVE), 100 * MB);
        cr_expect_leq(profile->now_ns - profile->start_ns, (HOUR_S + 5) * NS_PER_S);
        cr_expect_eq(summary_of(profile).peak_bytes > 400 * MB,
                     value_at(profile, 2, METRIC_PYTHON) > 0);
        profile_free(profile);
    }
    cr_expect_eq(cpu_ns, 5 * HOUR_S * (100 * NS_PER_MS));
    recording_folder_free(&files);
}

Test(recorder, a_part_has_its_own_costs_and_peak_and_all_that_was_held)
{
    record_a_night();
    struct profile *during = open_part(folder, "03:11:50", "03:12:30");
    cr_expect_eq(value_at(during, 2, METRIC_PYTHON), 18 * NS_PER_S);
    cr_expect_float_eq(seconds_of(during, during->baseline_ns), SPIKE_S - 10, 2.5);
    cr_expect_float_eq(seconds_of(during, during->now_ns), SPIKE_S + 30, 2.5);
    cr_expect_eq(value_at(during, 2, METRIC_AT_PEAK), 400 * MB);
    cr_expect_eq(value_at(during, 3, METRIC_RESIDENT), 100 * MB);
    struct profile *after = open_part(folder, "03:59", "04:01");
    cr_expect_eq(value_at(after, 2, METRIC_PYTHON), 0);
    cr_expect_eq(value_at(after, 2, METRIC_AT_PEAK), 0);
    cr_expect_eq(value_at(after, 3, METRIC_AT_PEAK), 100 * MB);
    cr_expect_eq(summary_of(after).peak_bytes, summary_of(after).memory_bytes);
    cr_expect_eq(after->events.all.count, 0);
    profile_free(during);
    profile_free(after);
}

Test(recorder, a_spike_is_an_event_that_leads_to_its_detail)
{
    record_a_night();
    struct profile *profile = open_part(folder, NULL, NULL);
    struct event cpu = only_event(profile, EVENT_CPU_JUMP);
    struct event memory = only_event(profile, EVENT_MEMORY_JUMP);
    cr_expect_float_eq(seconds_of(profile, cpu.start_ns), SPIKE_S, 1.1);
    cr_expect_float_eq(seconds_of(profile, cpu.end_ns), SPIKE_S + 20, 1.1);
    cr_expect_eq(profile_line(profile, cpu.line_id).line, 2);
    cr_expect_eq(profile_line(profile, memory.line_id).line, 2);
    cr_expect_float_eq((double)memory.size, 400 * MB, MB);

    struct error error;
    struct replay *replay = replay_open(folder, &error);
    struct query query = {.window = WINDOW_RANGE, .from_ns = cpu.from_ns, .to_ns = cpu.to_ns};
    struct change change = {0};
    replay_focus(replay, profile, cpu.from_ns, cpu.to_ns);
    change_query(&change, profile, &query);
    cr_expect_float_eq(basis_seconds(&change.after), 20, 3.1);
    cr_expect_gt(basis_percent(&change.after, cost_cpu(&change.after.total)), 85);
    cr_expect_eq(change.totals[DIFF_CPU].verdict, DIFF_WORSE);
    cr_expect_lt(change.totals[DIFF_CPU].before, 4.5);
    cr_expect_eq(change.after.total.values[METRIC_AT_PEAK] / MB, 511);
    replay_blur(replay, profile);
    cr_expect_eq(value_at(profile, 1, METRIC_PYTHON), 5 * HOUR_S * (100 * NS_PER_MS));
    replay_free(replay);
    free(change.lines.items);
    profile_free(profile);
}

Test(recorder, a_restart_frees_the_memory_and_leaves_a_gap)
{
    for (int at_s = 0; at_s <= 300; at_s += 300) {
        struct service service = start(at_s, RECORDER_DEFAULT_KEEP_BYTES);
        run(&service, 100, false);
        stop(&service);
    }
    struct profile *profile = open_part(folder, NULL, NULL);
    struct event gap = only_event(profile, EVENT_GAP);
    cr_expect_float_eq(seconds_of(profile, gap.start_ns), 100, 0.01);
    cr_expect_float_eq(seconds_of(profile, gap.end_ns), 300, 0.01);
    cr_expect_eq(profile_run(profile).processes, 2);
    cr_expect_eq(value_at(profile, 1, METRIC_PYTHON), 20 * NS_PER_S);
    cr_expect_eq(value_at(profile, 3, METRIC_LIVE), 100 * MB);
    cr_expect_eq(row_at(profile, SCOPE_YOURS, "/a.py", 3).peak_bytes, 100 * MB);
    cr_expect(strstr(profile_notice_at(profile, 0)->text, "50% of its time"));
    profile_free(profile);

    struct error error;
    profile = profile_new(NULL);
    cr_expect_not(load_part(profile, folder, "00:02", "00:03", &error));
    cr_expect(strstr(error.message, "nothing was recorded") &&
                  strstr(error.message, "00:00:00 to 00:06:40"),
              "%s", error.message);
    profile_free(profile);
}

Test(recorder, two_recorders_side_by_side_add_up)
{
    struct service services[] = {start(0, RECORDER_DEFAULT_KEEP_BYTES),
                                 start(0, RECORDER_DEFAULT_KEEP_BYTES)};
    services[1].profile->calendar_offset_ns += 100 * NS_PER_MS;
    for (size_t i = 0; i < COUNT_OF(services); i++) {
        run(&services[i], HOUR_S + 600, false);
        stop(&services[i]);
    }
    struct profile *profile = open_part(folder, NULL, NULL);
    cr_expect_eq(value_at(profile, 1, METRIC_PYTHON), 2 * (HOUR_S + 600) * (100 * NS_PER_MS));
    cr_expect_eq(value_at(profile, 3, METRIC_LIVE), 200 * MB);
    profile_free(profile);
    profile = open_part(folder, "00:59", "01:01");
    cr_expect_eq(value_at(profile, 3, METRIC_RESIDENT), 200 * MB);
    profile_free(profile);
}

Test(recorder, short_runs_beside_a_long_one_leave_no_gap)
{
    const int spans_s[][2] = {{0, 100}, {10, 20}, {60, 20}};
    for (size_t i = 0; i < COUNT_OF(spans_s); i++) {
        struct service service = start(spans_s[i][0], RECORDER_DEFAULT_KEEP_BYTES);
        run(&service, spans_s[i][1], false);
        stop(&service);
    }
    struct profile *profile = open_part(folder, NULL, NULL);
    cr_expect_eq(value_at(profile, 1, METRIC_PYTHON), 14 * NS_PER_S);
    cr_expect_eq(value_at(profile, 4, METRIC_RESIDENT), 100 * 1024);
    cr_assert_eq(profile_notice_count(profile), 1);
    cr_expect(strstr(profile_notice_at(profile, 0)->text, "side by side"));
    profile_free(profile);
}

Test(recorder, a_run_that_was_recorded_twice_counts_once)
{
    for (int length_s = 100; length_s <= 200; length_s += 100) {
        struct service service = start(0, RECORDER_DEFAULT_KEEP_BYTES);
        run(&service, length_s, false);
        stop(&service);
    }
    struct profile *profile = open_part(folder, NULL, NULL);
    cr_expect_eq(value_at(profile, 1, METRIC_PYTHON), 20 * NS_PER_S);
    cr_expect_eq(value_at(profile, 3, METRIC_RESIDENT), 100 * MB);
    profile_free(profile);
}

static int64_t folder_bytes(void)
{
    struct folder_files files = {0};
    int64_t bytes = 0;
    recording_folder_list(folder, &files);
    for (size_t i = 0; i < files.count; i++)
        bytes += files.items[i].bytes;
    recording_folder_free(&files);
    return bytes;
}

Test(recorder, keep_bounds_the_folder_and_spares_other_files)
{
    const char *const others[] = {"run.pytop", "20200101T000000.000Z-abcdef.pytop.bak",
                                  "20200101T000000Z-abcdef.pytop"};
    char *paths[COUNT_OF(others)];
    for (size_t i = 0; i < COUNT_OF(others); i++)
        fclose(fopen(paths[i] = alloc_format("%s/%s", folder, others[i]), "we"));
    struct service service = start(0, RECORDER_LEAST_KEEP_BYTES);
    for (int minute = 0; minute < 120; minute++) {
        run(&service, 60, false);
        cr_assert_leq(folder_bytes(), RECORDER_LEAST_KEEP_BYTES);
    }
    cr_expect_gt(folder_bytes(), RECORDER_LEAST_KEEP_BYTES * 3 / 4);
    stop(&service);
    struct profile *profile = open_part(folder, NULL, NULL);
    double length_s = (double)(profile->now_ns - profile->baseline_ns) / NS_PER_S;
    cr_expect_lt(length_s, HOUR_S);
    cr_expect_float_eq(seconds_of(profile, profile->now_ns), 2 * HOUR_S, 0.01);
    cr_expect_float_eq((double)value_at(profile, 1, METRIC_PYTHON) / NS_PER_S, length_s / 10, 1e-6);
    cr_expect_eq(value_at(profile, 4, METRIC_LIVE), 2 * HOUR_S * 1024);
    profile_free(profile);
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        cr_expect_eq(access(paths[i], F_OK), 0, "%s", paths[i]);
        free(paths[i]);
    }
}

Test(recorder, a_head_that_cannot_fit_removes_nothing)
{
    struct service service = start(0, RECORDER_LEAST_KEEP_BYTES);
    run(&service, 600, false);
    stop(&service);
    int64_t before = folder_bytes();
    service = start(HOUR_S, RECORDER_LEAST_KEEP_BYTES);
    for (uint64_t i = 1; i <= 4000; i++) {
        char *stack = alloc_format("/a.py:9:f%" PRIx64, hash_word(i));
        hold(&service, actor_stack(&service.actor, stack), MB);
        free(stack);
    }
    run(&service, 2, false);
    cr_expect(strstr(profile_notice_at(service.profile, 0)->text, "--keep is too small"));
    stop(&service);
    cr_expect_eq(folder_bytes(), before);
}

Test(recorder, a_damaged_file_costs_only_itself)
{
    record_a_night();
    struct folder_files files = {0};
    recording_folder_list(folder, &files);
    FILE *file = fopen(files.items[1].path, "we");
    fputs("not a recording", file);
    fclose(file);
    struct profile *profile = open_part(folder, NULL, NULL);
    cr_expect(strstr(profile_notice_at(profile, 0)->text, "is left out"));
    cr_expect_float_eq(seconds_of(profile, only_event(profile, EVENT_GAP).start_ns), HOUR_S, 5);
    cr_expect_eq(value_at(profile, 4, METRIC_LIVE), 5 * HOUR_S * 1024);
    profile_free(profile);
    recording_folder_free(&files);
}
