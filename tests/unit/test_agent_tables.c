#include <criterion/criterion.h>
#include <stdlib.h>

#include "base/clock.h"
#include "python/file_name.h"
#include "sampler/shared/address_table.h"
#include "sampler/shared/ring.h"
#include "sampler/shared/sites.h"
#include "sampler/thread/idle.h"

#define STRIDE 32768

static uint64_t weigh(struct countdown *countdown, size_t size, uint64_t *random)
{
    return countdown_allows(countdown, size) ? 0 : countdown_weigh(countdown, size, STRIDE, random);
}

Test(countdown, a_total_is_off_by_less_than_a_stride)
{
    struct countdown countdown = {0};
    uint64_t random = 1;
    int64_t error = 0;
    for (size_t i = 0; i < 100000; i++) {
        size_t size = i * 7919 % (3 * STRIDE);
        error += (int64_t)weigh(&countdown, size, &random) - (int64_t)size;
        cr_assert_leq(llabs(error), STRIDE);
    }
}

Test(countdown, a_pattern_as_long_as_the_stride_gets_its_share)
{
    struct countdown countdown = {0};
    uint64_t random = 1, small = 0;
    for (int i = 0; i < 100000; i++) {
        small += weigh(&countdown, STRIDE / 8, &random);
        weigh(&countdown, STRIDE - STRIDE / 8, &random);
    }
    cr_assert_float_eq((double)small / (100000.0 * STRIDE / 8), 1, 0.03);
}

Test(countdown, threads_that_allocate_little_add_up)
{
    uint64_t random = 1, total = 0;
    for (int thread = 0; thread < 200000; thread++)
        total += weigh(&(struct countdown){0}, 2000, &random);
    cr_assert_float_eq((double)total / (200000.0 * 2000), 1, 0.03);
}

Test(countdown, an_impossible_size_changes_nothing)
{
    struct countdown countdown = {100, STRIDE, 5};
    uint64_t random = 1;
    cr_assert_eq(weigh(&countdown, SIZE_MAX, &random), SIZE_MAX);
    cr_assert_eq(countdown.left, 100);
}

Test(sites, a_busy_site_is_thinned_without_bias_and_a_quiet_one_is_not)
{
    struct sites *sites = calloc(1, sizeof *sites);
    uint64_t random = 1, total = 0, taken = 0;
    for (int i = 0; i < 100000; i++) {
        uint64_t weight = sites_thin(sites, &sites->all[0], HEAP_STRIDE, SAMPLED_SMALL, &random);
        cr_assert_leq(weight, 1 << 20);
        if (weight)
            sites_charge(sites, &sites->all[0], 10, 0);
        total += weight;
        taken += weight > 0;
    }
    cr_assert_lt(taken, 5000);
    cr_assert_float_eq((double)total / (100000.0 * HEAP_STRIDE), 1, 0.01);
    cr_assert_eq(sites_thin(sites, &sites->all[1], HEAP_STRIDE, SAMPLED_SMALL, &random),
                 HEAP_STRIDE);
    for (int i = 0; i < 20; i++)
        sites_cool(sites, 0);
    cr_assert_eq(sites_thin(sites, &sites->all[0], HEAP_STRIDE, SAMPLED_SMALL, &random),
                 HEAP_STRIDE);
    free(sites);
}

Test(sites, slow_samples_thin_a_site_sooner)
{
    struct sites *sites = calloc(1, sizeof *sites);
    for (int i = 0; i < 100; i++) {
        sites_charge(sites, &sites->all[0], 10, 0);
        sites_charge(sites, &sites->all[1], 10, 15 * NS_PER_US);
    }
    cr_assert_eq(sites->all[0].level, 0);
    cr_assert_geq(sites->all[1].level, 4);
    free(sites);
}

/* A second in which 2,000 places each allocate 1 MB. Returns what its samples took. */
static int64_t churn_everywhere(struct sites *sites, int64_t took_ns, uint64_t *total)
{
    static uint64_t random = 1;
    int64_t spent_ns = 0;
    for (int i = 1; i <= 64000; i++) {
        struct site *site = &sites->all[random_next(&random) % 2000];
        uint64_t weight = sites_thin(sites, site, HEAP_STRIDE, SAMPLED_SMALL, &random);
        if (weight)
            sites_charge(sites, site, 10, took_ns);
        spent_ns += weight ? took_ns : 0;
        *total += weight;
        if (i % 6400 == 0)
            sites_cool(sites, 0);
    }
    return spent_ns;
}

Test(sites, many_places_are_held_to_the_budget_together_and_large_blocks_stay_exact)
{
    struct sites *sites = calloc(1, sizeof *sites);
    uint64_t random = 1, total = 0;
    churn_everywhere(sites, NS_PER_US, &total);
    for (int second = 1; second < 10; second++)
        cr_assert_lt(churn_everywhere(sites, NS_PER_US, &total), 4 * NS_PER_MS);
    cr_assert_float_eq((double)total / (640000.0 * HEAP_STRIDE), 1, 0.02);
    for (int i = 0; i < 10; i++)
        cr_assert_eq(sites_thin(sites, &sites->all[3000], 100000, SAMPLED_LARGE, &random), 100000);
    for (int i = 0; i < 10; i++)
        sites_cool(sites, 0);
    cr_assert_eq(sites_thin(sites, sites->all, HEAP_STRIDE, SAMPLED_SMALL, &random), HEAP_STRIDE);
    free(sites);
}

Test(sites, a_short_burst_thins_no_quiet_place)
{
    struct sites *sites = calloc(1, sizeof *sites);
    uint64_t random = 1;
    for (int i = 0; i < 1000; i++)
        sites_charge(sites, &sites->all[i], 10, NS_PER_US);
    sites_cool(sites, 0);
    for (int i = 0; i < 10; i++)
        cr_assert_eq(sites_thin(sites, sites->all, HEAP_STRIDE, SAMPLED_SMALL, &random),
                     HEAP_STRIDE);
    free(sites);
}

Test(ring, the_reader_waits_at_an_unfinished_record_and_a_full_ring_refuses)
{
    static struct ring ring;
    char *first = ring_reserve(&ring, RING_SIZE / 3), *second = ring_reserve(&ring, RING_SIZE / 3);
    ring_commit(second);
    cr_assert_null(ring_peek(&ring));
    cr_assert_null(ring_reserve(&ring, RING_SIZE / 3));
    ring_commit(first);
    for (int i = 0; i < 2; i++) {
        cr_assert_eq(ring_peek(&ring), i ? second : first);
        ring_consume(&ring);
    }
    char *wrapped = ring_reserve(&ring, RING_SIZE / 3);
    ring_commit(wrapped);
    cr_assert_eq(wrapped, first);
    cr_assert_eq(ring_peek(&ring), wrapped);
}

Test(ring, only_an_empty_ring_is_rewound_and_it_keeps_all_its_room)
{
    static struct ring ring;
    const size_t size = RING_SIZE / 8;
    void *first = ring_reserve(&ring, size);
    ring_commit(first);
    void *second = ring_reserve(&ring, size);
    ring_consume(&ring);
    ring_rewind(&ring);
    ring_commit(second);
    cr_assert_eq(ring_peek(&ring), second);
    ring_consume(&ring);
    ring_rewind(&ring);
    cr_expect_eq(ring_used(&ring), 0);
    cr_expect_eq(ring_reserve(&ring, size), first);
    for (int i = 1; i < 7; i++)
        cr_expect_not_null(ring_reserve(&ring, size));
}

Test(idle, a_pause_is_a_small_part_of_the_wait)
{
    const int64_t since_ns = 1000 * NS_PER_S;
    for (int alive = 1; alive <= 8192; alive *= 2) {
        for (int64_t waited_ns = NS_PER_MS; waited_ns < 1000 * NS_PER_S; waited_ns *= 3) {
            int64_t now_ns = since_ns + waited_ns;
            int64_t pause_ns = idle_next_check(now_ns, since_ns, alive - 1, alive).due_ns - now_ns;
            cr_assert(pause_ns > 0 && pause_ns <= (alive <= 64 ? 40 * NS_PER_MS : NS_PER_S));
            cr_assert_leq(pause_ns, waited_ns / (alive < 256 ? 32 : 8));
        }
    }
}

Test(idle, a_crowd_takes_even_turns)
{
    const int64_t now_ns = 1000 * NS_PER_S + 1, turn_ns = 100 * NS_PER_MS;
    int in_turn[11] = {0};
    for (int index = 0; index < 1000; index++) {
        int64_t due_ns = idle_next_check(now_ns, 0, index, 1000).due_ns;
        cr_assert_eq(idle_next_check(due_ns + NS_PER_MS, 0, index, 1000).due_ns,
                     due_ns + 4 * turn_ns);
        in_turn[(due_ns - now_ns) / turn_ns]++;
    }
    for (int turn = 0; turn < 4; turn++)
        cr_expect_eq(in_turn[turn], 250);
}

Test(address_table, a_slot_is_found_until_it_is_taken_and_a_full_table_refuses)
{
    _Atomic uintptr_t keys[16] = {0};
    struct address_table table = {keys, 4};
    for (uintptr_t address = 16; address <= 256; address += 16)
        address_set(table, address_claim(table, address), address);
    cr_assert_eq(address_claim(table, 999), NO_SLOT);
    int32_t slot = address_find(table, 64);
    cr_assert_eq(address_take(table, 64), slot);
    cr_assert_eq(address_find(table, 64), NO_SLOT);
    cr_assert_eq(address_take(table, ADDRESS_HELD), NO_SLOT);
}

Test(file_name, is_absolute_or_in_brackets)
{
    const char *const cases[][2] = {
        {"/no/./such//place/../x.py", "/no/such/x.py"},
        {"<frozen os>", "<frozen os>"},
        {"./null", "/dev/null"},
        {"null/inside.py", "/dev/null/inside.py"},
        {"no-such-template", "<no-such-template>"},
        {"", "<unknown>"},
    };
    char buffer[FILE_NAME_SIZE];
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_assert(span_equal(file_name_resolve(span_of(cases[i][0]), "/dev", buffer),
                             span_of(cases[i][1])),
                  "%s", cases[i][0]);
}
