/* The accounting core: single rules, then seeded threads whose true lives are known. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "account/account.h"
#include "base/clock.h"
#include "base/number.h"
#include "tests/unit/actor.h"

#define MS NS_PER_MS
#define INTERVAL_NS (10 * MS)

enum stack {
    NOWHERE,
    WORK,
    OTHER_WORK,
    WAIT,
    OTHER_WAIT,
    STACKS
};

enum {
    THREADS = 8,
    SEEDS = 200,
};

static struct accounts all;
static struct account threads[THREADS];
static int64_t totals[STACKS][METRIC_COUNT];
/* The charge that is being made. Each has its own, so that a negative one cannot hide in a sum. */
static int64_t charge[METRIC_COUNT];
static uint32_t charged_stack;

static void book_charge(void)
{
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        if (charge[metric] < 0)
            cr_assert_fail("a charge of %ld ns to metric %d", (long)charge[metric], metric);
        totals[charged_stack][metric] += charge[metric];
        charge[metric] = 0;
    }
}

static int64_t *begin_charge(void *owner, const struct account *account, uint32_t stack)
{
    (void)owner, (void)account;
    book_charge();
    charged_stack = stack;
    return charge;
}

static int64_t sum(uint32_t stack, enum metric first, enum metric last)
{
    book_charge();
    int64_t ns = 0;
    for (enum metric metric = first; metric <= last; metric++)
        ns += totals[stack][metric];
    return ns;
}

static int64_t cpu_on(uint32_t stack)
{
    return sum(stack, METRIC_PYTHON, METRIC_SYSTEM);
}

static int64_t wait_on(uint32_t stack)
{
    return sum(stack, METRIC_WAIT_IO, METRIC_WAIT_RUNNABLE);
}

static int64_t on_all(int64_t (*on)(uint32_t))
{
    int64_t ns = 0;
    for (uint32_t stack = 0; stack < STACKS; stack++)
        ns += on(stack);
    return ns;
}

static void start(void)
{
    book_charge();
    memset(totals, 0, sizeof totals);
    memset(threads, 0, sizeof threads);
    all = (struct accounts){.interval_ns = INTERVAL_NS};
    account_prepare(&all, begin_charge, NULL, true);
}

TestSuite(account, .init = start);

static struct account *find(void *owner, int index)
{
    (void)owner;
    return &threads[index];
}

static void settle(bool in_full)
{
    account_settle(&all, find, THREADS, in_full);
}

static void sample(struct account *thread, enum sample_source source, uint32_t stack,
                   int64_t clock_ns, int64_t weight_ns)
{
    struct cpu_place place = {.stack = stack};
    int64_t ns =
        account_sample(&all, thread, (struct account_sample){source, place, clock_ns, weight_ns});
    account_split(&all, place, ns, begin_charge(NULL, thread, stack));
}

/* A check that has found the thread moved, as account.h says to follow one up. */
static void check(struct account *thread, struct observation seen, uint32_t stack)
{
    int64_t used_ns = seen.clock_ns - thread->checked_clock_ns;
    seen.counts_waits = true;
    seen.weight_ns = seen.weight_ns ?: INTERVAL_NS;
    account_check(&all, thread, seen);
    if (seen.state != THREAD_RUNNING)
        account_miss(&all, thread, (struct cpu_place){.stack = stack}, used_ns);
    else if (!seen.has_timer)
        sample(thread, SAMPLE_BY_CHECK, stack, seen.clock_ns, seen.weight_ns);
    if (account_is_wait(seen.state))
        account_wait(&all, thread, stack, seen.state);
}

#define CHECK(thread, stack, ...) check(thread, (struct observation){__VA_ARGS__}, stack)

Test(account, a_sample_is_split_by_its_kinds)
{
    int64_t values[METRIC_COUNT] = {0};
    struct cpu_place place = {WORK, ACCOUNT_SHARE_ALL / 4, .native = true, .holds_gil = true};
    account_split(&all, place, 8 * MS, values);
    int64_t expected[METRIC_COUNT] = {
        [METRIC_NATIVE] = 6 * MS, [METRIC_SYSTEM] = 2 * MS, [METRIC_GIL_HELD] = 8 * MS};
    cr_assert_arr_eq(values, expected, sizeof values);
}

Test(account, samples_cannot_charge_more_than_the_clocks_have_counted)
{
    for (int i = 0; i < THREADS; i++)
        CHECK(&threads[i], WORK, 300 * MS, .clock_ns = 1 * MS, .weight_ns = 300 * MS);
    cr_assert_leq(cpu_on(WORK), THREADS * MS * 51 / 50);
}

Test(account, a_short_run_that_a_late_sweep_catches_takes_little_from_a_busy_thread)
{
    all.interval_ns = 300 * MS;
    account_count(&all, &threads[0], 300 * MS);
    CHECK(&threads[1], OTHER_WORK, 300 * MS, .clock_ns = 1 * MS, .weight_ns = 300 * MS);
    CHECK(&threads[0], WORK, 300 * MS, .clock_ns = 300 * MS, .weight_ns = 300 * MS);
    cr_assert_leq(cpu_on(OTHER_WORK), 21 * MS);
    cr_assert_geq(cpu_on(WORK), 280 * MS);
}

Test(account, a_long_run_that_ends_in_a_wait_for_the_gil_is_not_on_the_wait_before)
{
    all.interval_ns = 300 * MS;
    CHECK(threads, WAIT, 300 * MS, .state = THREAD_WAIT_SLEEP, .weight_ns = 300 * MS);
    CHECK(threads, WORK, 600 * MS, .clock_ns = 250 * MS, .state = THREAD_WAIT_GIL,
          .weight_ns = 300 * MS);
    settle(true);
    cr_assert_eq(cpu_on(WORK), 250 * MS);
    cr_assert_eq(cpu_on(WAIT), 0);
}

Test(account, checks_stand_in_for_a_timer_that_is_held_up)
{
    sample(threads, SAMPLE_BY_TIMER, WORK, 10 * MS, 10 * MS);
    sample(threads, SAMPLE_FOR_TIMER, OTHER_WORK, 150 * MS, 0);
    sample(threads, SAMPLE_FOR_TIMER, OTHER_WORK, 500 * MS, 0);
    cr_assert_eq(cpu_on(OTHER_WORK), 490 * MS);
    sample(threads, SAMPLE_BY_TIMER, OTHER_WORK, 510 * MS, 500 * MS);
    sample(threads, SAMPLE_BY_TIMER, WORK, 520 * MS, 10 * MS);
    cr_assert_eq(cpu_on(OTHER_WORK), 500 * MS);
    cr_assert_eq(cpu_on(WORK), 20 * MS);
}

Test(account, settling_leaves_a_running_thread_to_its_timer)
{
    sample(threads, SAMPLE_BY_TIMER, WORK, 10 * MS, 10 * MS);
    CHECK(threads, OTHER_WORK, 90 * MS, .clock_ns = 90 * MS, .has_timer = true);
    settle(false);
    cr_assert_eq(on_all(cpu_on), 10 * MS);
    settle(true);
    cr_assert_eq(on_all(cpu_on), 90 * MS);
}

Test(account, a_burst_that_nobody_sampled_goes_to_the_line_that_waits)
{
    CHECK(threads, WAIT, 10 * MS, 3 * MS, .state = THREAD_WAIT_SLEEP, .has_timer = true);
    settle(false);
    cr_assert_geq(cpu_on(WAIT), 3 * MS * 49 / 50);
    cr_assert_eq(cpu_on(NOWHERE), 0);
}

Test(account, or_to_where_another_thread_was_sampled_in_it)
{
    CHECK(&threads[0], WAIT, 10 * MS, 3 * MS, .state = THREAD_WAIT_SLEEP, .has_timer = true);
    sample(&threads[1], SAMPLE_BY_TIMER, WORK, 3 * MS, 3 * MS);
    CHECK(&threads[1], WAIT, 10 * MS, 3 * MS, .state = THREAD_WAIT_SLEEP, .has_timer = true);
    settle(true);
    cr_assert_eq(cpu_on(WORK), 6 * MS);
}

Test(account, one_sample_of_a_threads_start_does_not_draw_the_time_of_all)
{
    sample(threads, SAMPLE_BY_TIMER, WORK, 4 * MS, 4 * MS);
    for (int i = 0; i < THREADS; i++)
        CHECK(&threads[i], WAIT, 10 * MS, 4 * MS, .state = THREAD_WAIT_SLEEP, .has_timer = true);
    settle(true);
    cr_assert_eq(cpu_on(WORK), 12 * MS);
    cr_assert_eq(cpu_on(WAIT), THREADS * 4 * MS - 12 * MS);
}

Test(account, threads_too_short_to_sample_are_charged_where_one_was)
{
    for (int i = 0; i < 100; i++) {
        *threads = (struct account){.is_young = true};
        account_open(threads, i * MS, 0);
        if (i % 10 == 5)
            sample(threads, SAMPLE_BY_TIMER, WORK, 1 * MS, 4 * MS);
        account_close(&all, threads, (i + 1) * MS, 1 * MS);
    }
    settle(true);
    cr_assert_eq(cpu_on(WORK), 100 * MS);
}

Test(account, two_waits_share_a_pause_in_the_checks)
{
    CHECK(threads, WAIT, 10 * MS, .state = THREAD_WAIT_IO);
    CHECK(threads, OTHER_WAIT, 1020 * MS, .state = THREAD_WAIT_LOCK);
    cr_assert_eq(sum(WAIT, METRIC_WAIT_IO, METRIC_WAIT_IO), 510 * MS);
    cr_assert_eq(sum(OTHER_WAIT, METRIC_WAIT_LOCK, METRIC_WAIT_LOCK), 510 * MS);
}

Test(account, a_thread_that_has_just_woken_waited_through_the_pause)
{
    CHECK(threads, WAIT, 10 * MS, .state = THREAD_WAIT_IO);
    CHECK(threads, WORK, 1010 * MS, .clock_ns = 10 * MS);
    cr_assert_eq(wait_on(WAIT), 1000 * MS);
    cr_assert_eq(cpu_on(WORK), 10 * MS);
}

Test(account, waiting_for_a_cpu_after_a_wait_belongs_to_the_line_that_waited)
{
    CHECK(threads, WAIT, 10 * MS, .state = THREAD_WAIT_SLEEP);
    CHECK(threads, WAIT, 20 * MS, .state = THREAD_RUNNABLE);
    CHECK(threads, WORK, 30 * MS, .clock_ns = 1 * MS, .runnable_ns = 19 * MS);
    cr_assert_eq(sum(WAIT, METRIC_WAIT_RUNNABLE, METRIC_WAIT_RUNNABLE), 19 * MS);
    cr_assert_eq(wait_on(WORK), 0);
}

Test(account, a_thread_that_ends_between_checks_keeps_its_last_wait)
{
    CHECK(threads, WAIT, 10 * MS, 1 * MS, .state = THREAD_WAIT_SLEEP);
    account_close(&all, threads, 301 * MS, 1 * MS);
    cr_assert_eq(wait_on(WAIT), 300 * MS - INTERVAL_NS);
}

static void forget(void *context, uint32_t *stack)
{
    (void)context;
    *stack = 0;
}

Test(account, a_forgotten_stack_is_never_charged)
{
    sample(threads, SAMPLE_BY_TIMER, WORK, 1 * MS, 1 * MS);
    CHECK(threads, WAIT, 10 * MS, 5 * MS, .state = THREAD_WAIT_IO, .has_timer = true);
    int64_t waited_ns = wait_on(WAIT);
    account_each_stack(threads, forget, NULL);
    account_each_shared_stack(&all, forget, NULL);
    CHECK(threads, NOWHERE, 90 * MS, 5 * MS, 20 * MS, .state = THREAD_RUNNABLE, .has_timer = true);
    account_close(&all, threads, 200 * MS, 5 * MS);
    settle(true);
    cr_assert_eq(cpu_on(NOWHERE), 4 * MS);
    cr_assert_eq(wait_on(WORK) + wait_on(WAIT), waited_ns);
}

/* A made-up thread goes through phases of random lengths: it waits, is runnable, then runs. */
struct life {
    int64_t born_ns, clock_ns, runnable_ns;
    int64_t phase_ends_ns, check_due_ns;
    enum thread_state state, seen_state;
    uint32_t stack;
    bool has_timer, has_moved;
};

struct world {
    uint64_t dice;
    int64_t now_ns, longest_phase_ns, longest_life_ns, longest_pause_ns;
    struct life lives[THREADS];
    /* The truth. */
    int64_t ended_lives_ns, cpu_ns[STACKS], wait_ns[STACKS];
};

#define STEP_NS (250 * NS_PER_US)
#define TICK_NS (4 * MS)

static int64_t roll(struct world *world, int64_t sides)
{
    return (int64_t)dice_roll(&world->dice, (uint64_t)sides);
}

static void be_born(struct world *world, int index)
{
    world->lives[index] = (struct life){.born_ns = world->now_ns,
                                        .state = THREAD_RUNNABLE,
                                        .stack = WAIT,
                                        .has_timer = roll(world, 2)};
    threads[index] = (struct account){.is_young = true};
    account_open(&threads[index], world->now_ns, 0);
}

static void die(struct world *world, int index)
{
    account_close(&all, &threads[index], world->now_ns, world->lives[index].clock_ns);
    world->ended_lives_ns += world->now_ns - world->lives[index].born_ns;
    be_born(world, index);
}

static void next_phase(struct world *world, struct life *life)
{
    int64_t length_ns = roll(world, world->longest_phase_ns);
    if (life->state == THREAD_RUNNING) {
        life->state = THREAD_WAIT_IO + roll(world, 4);
        life->stack = roll(world, 3) ? WAIT : OTHER_WAIT;
    } else if (life->state == THREAD_RUNNABLE) {
        life->state = THREAD_RUNNING;
        life->stack = roll(world, 3) ? WORK : OTHER_WORK;
    } else {
        life->state = THREAD_RUNNABLE;
        length_ns /= 8;
    }
    life->phase_ends_ns = world->now_ns + length_ns;
    life->has_moved = true;
}

static void step(struct world *world, int index)
{
    struct life *life = &world->lives[index];
    if (world->now_ns > life->phase_ends_ns)
        next_phase(world, life);
    if (life->state != THREAD_RUNNING) {
        life->runnable_ns += life->state == THREAD_RUNNABLE ? STEP_NS : 0;
        world->wait_ns[life->stack] += STEP_NS;
        return;
    }
    life->clock_ns += STEP_NS;
    world->cpu_ns[life->stack] += STEP_NS;
    if (life->has_timer && world->now_ns % TICK_NS == 0) {
        sample(&threads[index], SAMPLE_BY_TIMER, life->stack, life->clock_ns, TICK_NS);
        life->check_due_ns = 0;
    }
    if (roll(world, world->longest_life_ns / STEP_NS) == 0)
        die(world, index);
}

static void check_life(struct world *world, int index, int64_t weight_ns)
{
    struct life *life = &world->lives[index];
    if (account_is_wait(life->seen_state) && !life->has_moved) {
        account_still_waiting(&all, &threads[index], world->now_ns);
        life->check_due_ns = world->now_ns + roll(world, world->longest_pause_ns);
        return;
    }
    CHECK(&threads[index], life->stack, world->now_ns, life->clock_ns, life->runnable_ns, weight_ns,
          life->state, .has_timer = life->has_timer, .just_woke = !life->check_due_ns);
    life->seen_state = life->state;
    life->runnable_ns = life->check_due_ns = 0;
    life->has_moved = false;
}

/* The time that has been accounted for: to a thread's last check, and its CPU time since. */
static void assert_charges_and_debts_are_the_lives(const struct world *world)
{
    int64_t lived_ns = world->ended_lives_ns, owed_ns = 0;
    for (int i = -1; i < THREADS; i++) {
        const struct account *account = i < 0 ? &all.ended[false] : &threads[i];
        owed_ns += account->cpu_debt_ns + account->wait_debt_ns + account->runnable_debt_ns;
        if (i >= 0)
            lived_ns += account->checked_ns - world->lives[i].born_ns + account->clock_ns -
                        account->checked_clock_ns;
    }
    if (on_all(cpu_on) + on_all(wait_on) + owed_ns != lived_ns)
        cr_assert_fail("%ld ns are lost",
                       (long)(lived_ns - on_all(cpu_on) - on_all(wait_on) - owed_ns));
}

static void run_world(struct world *world, int64_t length_ns)
{
    for (int i = 0; i < THREADS; i++)
        be_born(world, i);
    for (int64_t swept_ns = 0, due_ns = 0; world->now_ns < length_ns;) {
        world->now_ns += STEP_NS;
        for (int i = 0; i < THREADS; i++)
            step(world, i);
        if (world->now_ns < due_ns)
            continue;
        for (int i = 0; i < THREADS; i++)
            if (world->lives[i].check_due_ns <= world->now_ns)
                check_life(world, i, world->now_ns - swept_ns);
        if (roll(world, 10) == 0)
            settle(false);
        assert_charges_and_debts_are_the_lives(world);
        swept_ns = world->now_ns;
        due_ns = swept_ns + all.interval_ns / 2 + roll(world, all.interval_ns);
    }
    /* A thread that has never run has no reading of its clock to end with. */
    for (int i = 0; i < THREADS; i++) {
        world->lives[i].clock_ns++;
        world->cpu_ns[WORK]++;
        die(world, i);
    }
    settle(true);
    assert_charges_and_debts_are_the_lives(world);
}

Test(account, every_moment_is_charged_once_whatever_the_checks)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        start();
        struct world world = {.dice = seed};
        world.longest_phase_ns = MS << roll(&world, 11);
        world.longest_life_ns = MS << roll(&world, 14);
        world.longest_pause_ns = MS << roll(&world, 11);
        all.interval_ns = MS << roll(&world, 9);
        run_world(&world, 3 * NS_PER_S);

        int64_t cpu_ns = world.cpu_ns[WORK] + world.cpu_ns[OTHER_WORK];
        cr_assert_geq(on_all(cpu_on), cpu_ns, "seed %lu", (unsigned long)seed);
        cr_assert_leq(on_all(cpu_on), cpu_ns + number_min(cpu_ns / 50, 50 * MS), "seed %lu",
                      (unsigned long)seed);
        /* What is left for threads that never came is what the last sweeps could not place. */
        int64_t left_ns = all.ended[false].wait_debt_ns;
        cr_assert_leq(llabs(left_ns), THREADS * 8 * number_max(all.interval_ns, INTERVAL_NS),
                      "seed %lu leaves %ld ns", (unsigned long)seed, (long)left_ns);
    }
}

/* Waiting is allowed more: between two checks, time spent runnable may be on either line. */
Test(account, each_line_is_within_a_few_points_of_the_truth)
{
    for (uint64_t seed = 0; seed < SEEDS / 10; seed++) {
        start();
        struct world world = {.dice = seed, .longest_pause_ns = INTERVAL_NS};
        world.longest_phase_ns = MS << roll(&world, 10);
        world.longest_life_ns = 4 * MS << roll(&world, 12);
        run_world(&world, 20 * NS_PER_S);
        for (uint32_t stack = 0; stack < STACKS; stack++) {
            int64_t point_ns = world.ended_lives_ns / 100;
            cr_assert_leq(llabs(cpu_on(stack) - world.cpu_ns[stack]), point_ns,
                          "seed %lu, stack %u", (unsigned long)seed, stack);
            cr_assert_leq(llabs(wait_on(stack) - world.wait_ns[stack]), 5 * point_ns,
                          "seed %lu, stack %u", (unsigned long)seed, stack);
        }
    }
}
