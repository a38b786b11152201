#include <criterion/criterion.h>
#include <stdlib.h>

#include "profile/model/model.h"
#include "push/dictionary.h"
#include "push/limits.h"
#include "push/outbox.h"
#include "push/tally.h"
#include "tests/unit/actor.h"

#define STEP_NS (100 * NS_PER_MS)

struct outage {
    size_t tries, delivered;
    int64_t last_start_ns, longest_pause_ns;
};

/* A request every ten seconds, to a store that is down at first. */
static struct outage play_outage(struct outbox *outbox, size_t size, int down_s, int total_s)
{
    struct outage outage = {.last_start_ns = -1};
    uint8_t *body = alloc_zeroed(size, 1);
    int64_t tried_ns = 0;
    for (int64_t now_ns = 0; now_ns < total_s * NS_PER_S; now_ns += STEP_NS) {
        if (now_ns % (10 * NS_PER_S) == 0)
            outbox_add(outbox, (struct span){body, size}, now_ns);
        cr_assert_leq(outbox->waiting_bytes, OUTBOX_MAX_BYTES);
        const struct request *request = outbox_next(outbox, now_ns);
        if (!request)
            continue;
        outage.longest_pause_ns = number_max(outage.longest_pause_ns, now_ns - tried_ns);
        tried_ns = now_ns;
        if (now_ns < down_s * NS_PER_S) {
            outage.tries++;
            outbox_retry(outbox, now_ns, 0);
            continue;
        }
        cr_assert_gt(request->start_ns, outage.last_start_ns);
        cr_assert_lt(now_ns - request->start_ns, 3600 * NS_PER_S);
        outage.last_start_ns = request->start_ns;
        outage.delivered++;
        outbox_settle(outbox, false);
    }
    outbox_close(outbox);
    cr_assert_eq(outage.delivered + outbox_dropped(outbox), outbox->added);
    free(body);
    return outage;
}

Test(outbox, five_minutes_of_the_largest_requests_lose_nothing)
{
    struct outbox outbox = {0};
    struct outage outage = play_outage(&outbox, LIMIT_REQUEST_BYTES, 300, 360);
    cr_assert_eq(outage.delivered, 36);
    cr_assert_lt(outage.tries, 30);
    cr_assert_leq(outage.longest_pause_ns, 30 * NS_PER_S + STEP_NS);
}

Test(outbox, a_full_queue_drops_the_oldest)
{
    struct outbox outbox = {0};
    struct outage outage = play_outage(&outbox, OUTBOX_MAX_BYTES / 8, 200, 260);
    cr_assert_gt(outbox.dropped[DROP_NO_ROOM], 10);
    cr_assert_eq(outbox.dropped[DROP_NO_ROOM], outbox_dropped(&outbox));
    cr_assert_eq(outage.last_start_ns, 250 * NS_PER_S);
}

Test(outbox, what_a_store_would_refuse_as_old_is_dropped)
{
    struct outbox outbox = {0};
    struct outage outage = play_outage(&outbox, 100, 7200, 7300);
    cr_assert_gt(outage.delivered, 300);
    cr_assert_gt(outbox.dropped[DROP_TOO_OLD], 300);
}

Test(outbox, hurry_ends_the_backoff_but_not_a_wait_that_was_asked_for)
{
    struct outbox outbox = {0};
    outbox_add(&outbox, span_of("body"), 0);
    cr_assert_not_null(outbox_next(&outbox, 0));
    outbox.failures = 100;
    outbox_retry(&outbox, 0, 3 * NS_PER_S);
    cr_assert_null(outbox_next(&outbox, 14 * NS_PER_S));
    outbox_hurry(&outbox);
    cr_assert_eq(outbox_due_ns(&outbox), 3 * NS_PER_S);
    outbox_close(&outbox);
    cr_assert_eq(outbox.dropped[DROP_AT_EXIT], 1);
}

/* The interval's CPU time, whose values the caller frees. */
static struct series take_cpu(struct tally *tally, struct profile *profile)
{
    struct series series[SAMPLE_TYPE_COUNT];
    tally_absorb(tally, profile);
    size_t count = tally_take(&tally->hosts.items[0], profile, series);
    for (size_t i = 1; i < count; i++)
        free(series[i].values.items);
    return count ? series[0] : (struct series){0};
}

static int64_t sum_of(const struct series *series)
{
    int64_t sum = 0;
    for (size_t i = 0; i < series->values.count; i++) {
        cr_assert_gt(series->values.items[i].value, 0);
        sum += series->values.items[i].value;
    }
    return sum;
}

Test(tally, memory_is_stated_again_for_as_long_as_something_runs)
{
    struct profile *profile = profile_new(NULL);
    struct actor actor = actor_start(profile, (struct casting){0});
    uint64_t stack = actor_stack(&actor, "/app.py:1:main");
    struct tally tally = {0};
    struct series series[SAMPLE_TYPE_COUNT];
    ACTOR_HOLD(&actor, stack, [METRIC_LIVE] = 8 * MB);
    for (int64_t waited_ns = 1; waited_ns <= 3; waited_ns++) {
        ACTOR_SPEND(&actor, stack, [METRIC_WAIT_IO] = waited_ns);
        actor_tick(&actor, 1000);
        tally_absorb(&tally, profile);
        cr_assert_eq(tally_take(&tally.hosts.items[0], profile, series), 2);
        cr_assert_str_eq(series[1].type->name, "inuse_space");
        cr_assert_eq(sum_of(&series[0]), waited_ns);
        cr_assert_eq(sum_of(&series[1]), 8 * MB);
        free(series[0].values.items);
        free(series[1].values.items);
    }
    actor_exit(&actor);
    tally_absorb(&tally, profile);
    cr_assert_eq(tally_take(&tally.hosts.items[0], profile, series), 0);
    tally_free(&tally);
    profile_free(profile);
}

static struct series random_series(struct profile *profile, int endpoints)
{
    struct actor actor = actor_start(profile, (struct casting){0});
    uint64_t dice = 7;
    for (int i = 0; i < 2000; i++) {
        int roll[] = {(int)dice_roll(&dice, 3), (int)dice_roll(&dice, (uint64_t)endpoints),
                      (int)dice_roll(&dice, 20), (int)dice_roll(&dice, 20)};
        char *frames = alloc_format("/app.py:%d:main;@endpoint=/%d;/app.py:%d:a;/app.py:%d:b",
                                    roll[0] + 1, roll[1], roll[2] + 10, roll[3] + 40);
        ACTOR_SPEND(
            &actor,
            actor_stack(&actor, frames), [METRIC_PYTHON] = 1 + (int64_t)dice_roll(&dice, 1000000));
        free(frames);
    }
    actor_tick(&actor, 1000);
    actor_exit(&actor);
    struct tally tally = {0};
    struct series series = take_cpu(&tally, profile);
    tally_free(&tally);
    return series;
}

static int64_t labelled_sum(const struct profile *profile, const struct series *series)
{
    char *keys[SENT_KIND_COUNT] = {"endpoint", "job", "region"};
    struct dictionary dictionary = {.profile = profile, .label_keys = keys};
    struct samples samples = dictionary_samples(&dictionary, series);
    int64_t sum = 0;
    for (size_t i = 0; i < samples.all.count; i++) {
        cr_assert_gt(pool_at(&dictionary.stacks, samples.all.items[i].stack).size, 0);
        sum += samples.all.items[i].label_count ? samples.all.items[i].value : 0;
    }
    free(samples.all.items);
    dictionary_free(&dictionary);
    return sum;
}

Test(series, folding_keeps_the_total_at_any_limit_and_the_labels_while_they_fit)
{
    for (int endpoints = 5; endpoints <= 500; endpoints *= 100) {
        struct profile *profile = profile_new(NULL);
        struct series series = random_series(profile, endpoints);
        int64_t total = sum_of(&series);
        for (size_t limit = 1000; limit; limit /= 3) {
            series_fold(&series, profile, limit);
            cr_assert_eq(series.values.count, limit);
            cr_assert_eq(sum_of(&series), total);
            bool keeps_labels = labelled_sum(profile, &series) == total;
            cr_assert(keeps_labels || limit < (size_t)endpoints * 3 * 2);
        }
        free(series.values.items);
        profile_free(profile);
    }
}
