#include <criterion/criterion.h>
#include <stdlib.h>

#include "profile/feed/encoder.h"
#include "profile/model/bounds.h"
#include "profile/model/collect.h"
#include "profile/query/unattributed.h"
#include "report/json.h"
#include "tests/unit/actor.h"
#include "tests/unit/rendering.h"

/* Tenths of a second in which the kernel counts `counted_ms`, and lines are charged `charged_ms`.
 */
static void run(struct actor *actor, int tenths, int64_t counted_ms, int64_t charged_ms)
{
    uint64_t stack = actor_stack(actor, "/app/a.py:3:f");
    for (int i = 0; i < tenths; i++) {
        actor->status.cpu_ns += (uint64_t)(counted_ms * NS_PER_MS);
        ACTOR_SPEND(actor, stack, [METRIC_PYTHON] = charged_ms * NS_PER_MS / 2,
                    [METRIC_NATIVE] = charged_ms * NS_PER_MS / 4,
                    [METRIC_SYSTEM] = charged_ms * NS_PER_MS / 4, [METRIC_WAIT_IO] = NS_PER_MS);
        actor_tick(actor, 100);
    }
}

static void expect_notice_in(const struct profile *profile, enum window window, const char *wanted)
{
    char *text = unattributed_notice(profile, &(struct query){.window = window});
    cr_expect_str_eq(text ? text : "", wanted);
    free(text);
}

static void expect_notice(const struct profile *profile, const char *wanted)
{
    expect_notice_in(profile, WINDOW_WHOLE_RUN, wanted);
}

static int64_t unattributed_ms(const struct profile *profile)
{
    return (int64_t)profile_process_at(profile, 0)->status.unattributed_ns / NS_PER_MS;
}

Test(audit, the_notice_needs_both_a_twentieth_and_a_tenth_of_a_second)
{
    static const struct {
        int tenths;
        int64_t charged_ms, unattributed_ms;
        const char *notice;
    } cases[] = {
        {100, 104, 0, ""},
        {100, 95, 500, ""},
        {100, 94, 600, "600 ms of CPU time is on no line (6% of pid 100)"},
        {2, 50, 100, ""},
        {2, 48, 104, "104 ms of CPU time is on no line (52% of pid 100)"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct profile *profile = profile_new(NULL);
        struct actor actor = actor_start(profile, (struct casting){0});
        run(&actor, cases[i].tenths, 100, cases[i].charged_ms);
        actor_exit(&actor);
        cr_expect_eq(unattributed_ms(profile), cases[i].unattributed_ms, "case %zu", i);
        expect_notice(profile, cases[i].notice);
        profile_free(profile);
    }
}

Test(audit, a_lag_says_nothing_until_it_lasts_or_the_process_is_killed)
{
    struct profile *profile = profile_new(NULL);
    struct actor actor = actor_start(profile, (struct casting){0});
    for (int round = 0; round < 5; round++) {
        for (int tenth = 0; tenth < 10; tenth++) {
            run(&actor, 1, 100, 0);
            expect_notice(profile, "");
        }
        run(&actor, 1, 100, 1100);
        cr_expect_eq(unattributed_ms(profile), 0);
    }
    run(&actor, 10, 100, 0);
    actor_vanish(&actor);
    expect_notice(profile, "1.0 s of CPU time is on no line (15% of pid 100): killed before its "
                           "last report");
    profile_free(profile);
}

Test(audit, threads_that_await_a_sample_matter_only_once_watching_ends)
{
    struct profile *profile = profile_new(NULL);
    struct actor actor = actor_start(profile, (struct casting){0});
    actor.status.threads = 300;
    run(&actor, 10, 100, 40);
    run(&actor, 100, 0, 0);
    cr_expect_eq(unattributed_ms(profile), 600);
    expect_notice(profile, "");
    profile_close_audits(profile);
    expect_notice(profile, "600 ms of CPU time is on no line (60% of pid 100): watching ended "
                           "before a sample");
    actor_exit(&actor);
    profile_free(profile);
}

Test(audit, the_cause_is_what_held_while_the_time_went_missing)
{
    struct profile *profile = profile_new(NULL);
    struct actor actor = actor_start(profile, (struct casting){0});
    actor.status.dropped_samples = 7;
    run(&actor, 10, 100, 100);
    run(&actor, 20, 100, 50);
    expect_notice(profile, "1.0 s of CPU time is on no line (33% of pid 100)");
    actor.status.flags = STATUS_RATE_LOWERED;
    run(&actor, 20, 100, 0);
    actor.status.flags = STATUS_SIGNAL_FREE;
    run(&actor, 50, 100, 100);
    actor_vanish(&actor);
    expect_notice(profile, "3.0 s of CPU time is on no line (30% of pid 100): the sampling rate "
                           "was lowered");
    profile_free(profile);
}

Test(audit, what_an_earlier_collector_had_is_not_missing)
{
    struct profile *profile = profile_new(NULL);
    struct actor actor = actor_start(profile, (struct casting){0});
    actor.now_ns += 60 * NS_PER_S;
    actor.status.cpu_ns = 50 * NS_PER_S;
    /* The backlog takes two reports. */
    run(&actor, 1, 1000, 400);
    run(&actor, 1, 0, 600);
    run(&actor, 30, 100, 100);
    cr_expect_eq(unattributed_ms(profile), 0);
    run(&actor, 10, 100, 0);
    actor_exit(&actor);
    expect_notice(profile, "1.0 s of CPU time is on no line (20% of pid 100)");
    profile_free(profile);
}

Test(audit, an_agent_that_sends_no_count_has_no_figure)
{
    struct profile *profile = profile_new(NULL);
    struct actor actor = actor_start(profile, (struct casting){0});
    run(&actor, 30, 0, 100);
    actor_exit(&actor);
    char *json = render(profile, "json", NULL, NULL);
    cr_expect_null(strstr(json, "cpu_s"));
    free(json);
    profile_free(profile);
}

Test(audit, ended_processes_count_in_their_window_even_when_no_longer_listed)
{
    struct profile *profile = profile_new(NULL);
    struct actor server = actor_start(profile, (struct casting){0});
    for (uint64_t i = 0; i < PROFILE_MAX_ENDED_PROCESSES + 500; i++) {
        struct actor worker = actor_start(profile, (struct casting){.pid = 200 + i, .ppid = 100});
        run(&worker, 1, 240, 0);
        actor_exit(&worker);
    }
    run(&server, 200, 100, 100);
    expect_notice(profile, "10:00 of CPU time is on no line (100% of pid 200 and 2499 more)");
    expect_notice_in(profile, WINDOW_RECENT, "");
    actor_exit(&server);
    profile_free(profile);
}

static struct profile *relay(struct profile *source)
{
    struct profile *copy = profile_new(NULL);
    struct feed *feed = feed_new(copy, NULL, NULL);
    struct encoder *encoder = encoder_new(source);
    struct buffer bytes = {0};
    struct error error;
    encoder_coalesce(encoder, true);
    cr_assert(encoder_write(encoder, &bytes, SIZE_MAX));
    cr_assert(feed_bytes(feed, buffer_span(&bytes), &error), "%s", error.message);
    buffer_free(&bytes);
    encoder_free(encoder);
    feed_free(feed);
    return copy;
}

static struct profile *reopen_as_json(struct profile *source)
{
    struct profile *copy = profile_new(NULL);
    struct error error;
    char *json = render(source, "json", NULL, NULL);
    FILE *in = fmemopen(json, strlen(json), "r");
    cr_assert(json_read_profile(copy, in, &error), "%s", error.message);
    fclose(in);
    free(json);
    return copy;
}

Test(audit, the_figure_and_the_title_reach_every_copy_and_report_once)
{
    struct profile *copies[3] = {profile_new(NULL)};
    struct actor actor = actor_start(copies[0], (struct casting){0});
    actor.status.title = (struct span){(const uint8_t *)"app: worker\0\0  \0", 16};
    run(&actor, 1, 100, 100);
    actor.status.title.size = 0;
    run(&actor, 499, 100, 75);
    actor_exit(&actor);
    copies[1] = relay(copies[0]);
    copies[2] = reopen_as_json(copies[1]);
    static const char *const formats[] = {"json", "text", "html"};
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        cr_expect_eq(unattributed_ms(copies[i]), 499 * 25);
        cr_expect_str_eq(profile_process_at(copies[i], 0)->title, "app: worker");
        for (size_t f = 0; f < COUNT_OF(formats); f++) {
            char *text = render(copies[i], formats[f], NULL, NULL);
            const char *notice = strstr(text, "12.5 s of CPU time is on no line (25% of pid 100)");
            cr_expect(notice && !strstr(notice + 1, "12.5 s of"), "copy %zu, %s", i, formats[f]);
            cr_expect(strstr(text, "app: worker"));
            free(text);
        }
        profile_free(copies[i]);
    }
}
