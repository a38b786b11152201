/* The shortcuts of queries, held to plain sums of what a seeded run has spent. */
#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>

#include "profile/query/summary.h"
#include "tests/unit/actor.h"

enum {
    WORKERS = 3,
    LINES = 40,
    TICKS = 900,
    ENTRIES_PER_TICK = 30,
    TICK_MS = 100,
};

struct run_so_far {
    struct profile *profile;
    struct actor workers[WORKERS];
    uint64_t dice;
    int ticks;
    /* By tick, worker and line of /a.py. */
    int64_t spent[TICKS][WORKERS][LINES + 1];
};

static struct run_so_far run;

/* New lines keep turning up, and half of the time is in a library or a recursive call. */
static void spend_a_tick(void)
{
    for (int worker = 0; worker < WORKERS; worker++) {
        for (int i = 0; i < ENTRIES_PER_TICK; i++) {
            int line = 1 + (int)dice_roll(&run.dice, 1 + (uint64_t)run.ticks * (LINES - 1) / TICKS);
            int64_t ns = 1 + (int64_t)dice_roll(&run.dice, 3 * NS_PER_MS);
            char frames[128];
            snprintf(frames, sizeof frames, "/m.py:1:main;%s/a.py:%d:f%s",
                     i % 2 ? "/m.py:2:main;" : "", line, i % 3 ? "" : ";/v/site-packages/l.py:1:g");
            ACTOR_SPEND(&run.workers[worker],
                        actor_stack(&run.workers[worker], frames), [METRIC_PYTHON] = ns);
            run.spent[run.ticks][worker][line] += ns;
        }
    }
    /* The first moves the present, so the others' costs fall in the same slice. */
    for (int worker = 0; worker < WORKERS; worker++)
        actor_tick(&run.workers[worker], TICK_MS);
    run.ticks++;
}

/* A worker of -1 and a line of 0 stand for all. */
static int64_t spent_in(const struct basis *basis, int worker, int line)
{
    int64_t sum = 0, tick_ns = TICK_MS * NS_PER_MS;
    for (int64_t tick = (basis->from_ns - ACTOR_EPOCH_NS) / tick_ns;
         tick < (basis->to_ns - ACTOR_EPOCH_NS) / tick_ns; tick++)
        for (int w = 0; w < WORKERS; w++)
            for (int l = 1; l <= LINES; l++)
                sum +=
                    (worker < 0 || w == worker) && (!line || l == line) ? run.spent[tick][w][l] : 0;
    return sum;
}

static void expect_trend(const struct table *table, const struct row *row)
{
    double percent = 0;
    for (size_t step = 0; step < row->trend->count; step++)
        percent += row->trend->cpu[step] / (double)row->trend->count;
    cr_expect(fabs(percent - basis_percent(&table->basis, cost_cpu(&row->cost))) < 0.01);
}

static void expect_lines(struct table *table, const struct query *query)
{
    table_query(table, run.profile, query, TABLE_LINES);
    for (int line = 1; line <= LINES; line++)
        cr_assert_eq(row_in(table, "/a.py", line).cost.values[METRIC_PYTHON],
                     spent_in(&table->basis, (int)query->process - 1, line));
    size_t some = table->count / 2;
    table_fill_trends(table, run.profile, table->rows, some, 10);
    for (size_t i = 0; i < some; i++)
        expect_trend(table, table->rows[i]);
}

static void expect_functions(struct table *table, struct query query)
{
    query.scope = SCOPE_ALL;
    table_query(table, run.profile, &query, TABLE_FUNCTIONS);
    int64_t all = spent_in(&table->basis, (int)query.process - 1, 0), own = 0;
    for (size_t i = 0; i < table->count; i++) {
        const struct row *row = table->rows[i];
        own += cost_cpu(&row->cost);
        cr_assert_eq(row->total_cpu_ns, row->place.yours ? all : cost_cpu(&row->cost));
    }
    cr_assert_eq(own, all);
}

static void expect_processes(struct table *table, const struct query *query)
{
    struct summary summary;
    summary_query(&summary, run.profile, query, 0);
    cr_assert_eq(cost_cpu(&summary.basis.total),
                 spent_in(&summary.basis, (int)query->process - 1, 0));
    table_query(table, run.profile, query, TABLE_PROCESSES);
    table_fill_trends(table, run.profile, table->rows, table->count, 10);
    for (size_t i = 0; i < table->count; i++) {
        const struct row *row = table->rows[i];
        cr_assert_eq(cost_cpu(&row->cost), spent_in(&table->basis, (int)row->id - 1, 0));
        expect_trend(table, row);
    }
}

static void play(int ticks_before_keeping)
{
    run = (struct run_so_far){.profile = profile_new(NULL), .dice = 7};
    for (uint64_t i = 0; i < WORKERS; i++)
        run.workers[i] = actor_start(run.profile, (struct casting){.pid = 100 + i});
    struct table table = {0};
    while (run.ticks < TICKS) {
        if (run.ticks == ticks_before_keeping)
            query_keep_sums(run.profile);
        spend_a_tick();
        if (run.ticks % 7)
            continue;
        struct query query = query_default(run.profile);
        uint64_t third_ns = (uint64_t)run.ticks * TICK_MS * NS_PER_MS / 3;
        query.window = (enum window)dice_roll(&run.dice, WINDOW_RANGE + 1);
        query.from_ns = ACTOR_EPOCH_NS + (int64_t)dice_roll(&run.dice, third_ns);
        query.to_ns = run.workers->now_ns - (int64_t)dice_roll(&run.dice, third_ns);
        query.process = dice_roll(&run.dice, 3) ? 0 : 2;
        expect_lines(&table, &query);
        expect_functions(&table, query);
        expect_processes(&table, &query);
    }
    table_free(&table);
    for (int i = 0; i < WORKERS; i++)
        actor_exit(&run.workers[i]);
    profile_free(run.profile);
}

Test(sums, are_right_when_none_are_kept)
{
    play(TICKS);
}

Test(sums, are_right_when_kept_from_the_start)
{
    play(0);
}

Test(sums, are_right_when_kept_from_midway)
{
    play(TICKS / 3);
}
