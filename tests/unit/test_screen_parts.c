#include "tui/list.h"
#include "tui/period.h"
#include "tui/steady.h"

#include <criterion/criterion.h>

/* A row for each letter, which is its key; a space is a title. */
static void fill(struct list *list, const char *rows)
{
    list_clear(list);
    for (; *rows; rows++)
        ARRAY_PUSH(list->items, (struct item){.key = *rows == ' ' ? 0 : (uint64_t)*rows});
    list_settle(list);
}

Test(list, the_selection_follows_its_row_once_moved)
{
    struct list list = {0};
    fill(&list, " abc");
    fill(&list, " bac");
    cr_expect_eq(list_selected(&list)->key, 'b');
    list_request(&list, REQUEST_DOWN);
    fill(&list, " cb a");
    cr_expect_eq(list_selected(&list)->key, 'a');
    fill(&list, " cb");
    cr_expect_eq(list_selected(&list)->key, 'b');
    fill(&list, " ");
    cr_expect_null(list_selected(&list));
    list_free(&list);
}

Test(list, moving_skips_titles_and_keeps_the_selection_in_view)
{
    struct list list = {0};
    fill(&list, " a bcdefgh ");
    list_request(&list, REQUEST_DOWN);
    cr_expect_eq(list_selected(&list)->key, 'b');
    list_request(&list, REQUEST_LAST);
    cr_expect_eq(list_selected(&list)->key, 'h');
    for (int height = 1; height < 14; height++) {
        list_place(&list, (struct area){.height = height, .width = 1});
        cr_expect(list.top <= list.selected && list.selected < list_end(&list));
    }
    list_request(&list, REQUEST_FIRST);
    cr_expect_eq(list_selected(&list)->key, 'a');
    list_free(&list);
}

Test(steady, rows_swap_only_for_a_difference_that_shows)
{
    struct row a = {.id = 1}, b = {.id = 2}, *rows[] = {&a, &b};
    struct table table = {.basis.to_ns = NS_PER_S, .rows = rows, .count = 2};
    struct steady steady = {0};
    static const struct {
        int64_t b_ms;
        uint32_t first;
    } steps[] = {{299, 1}, {304, 1}, {320, 2}, {296, 2}, {280, 1}};
    a.cost.values[METRIC_PYTHON] = 300 * NS_PER_MS;
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        b.cost.values[METRIC_PYTHON] = steps[i].b_ms * NS_PER_MS;
        column_sort(&table, COLUMN_CPU, false);
        steady_sort(&steady, &table, COLUMN_CPU, false);
        cr_expect_eq(rows[0]->id, steps[i].first, "at %d ms", (int)steps[i].b_ms);
    }
}

static const char *order_of(struct steady *steady, struct table *table, bool inverted)
{
    static char ids[16];
    column_sort(table, COLUMN_CPU, false);
    steady_sort(steady, table, COLUMN_CPU, inverted);
    for (size_t i = 0; i < table->count; i++)
        ids[i] = (char)table->rows[i]->id;
    ids[table->count] = '\0';
    return ids;
}

#define ROW(name, is_yours, ...)                                                                   \
    &(struct row)                                                                                  \
    {                                                                                              \
        .id = (name), .active = true, .place = {.yours = (is_yours), .file = ""}, __VA_ARGS__      \
    }

Test(steady, rows_with_something_to_show_come_before_blank_ones)
{
    const int64_t percent = 10 * NS_PER_MS;
    struct row *rows[] = {
        ROW('b', true,
            .cost.values = {[METRIC_PYTHON] = 0.7 * percent,
                            [METRIC_NATIVE] = 0.7 * percent,
                            [METRIC_WAIT_RUNNABLE] = 0.7 * percent}),
        ROW('i', false, .cost.values[METRIC_WAIT_IO] = 100 * percent),
        ROW('s', true, .cost.values[METRIC_WAIT_SLEEP] = 30 * percent),
        ROW('l', true, .leak_likelihood = 0.99F),
        ROW('w', true, .cost.values[METRIC_PYTHON] = 40 * percent),
    };
    struct table table = {.basis.to_ns = NS_PER_S, .rows = rows, .count = COUNT_OF(rows)};
    table.basis.total.values[METRIC_PYTHON] = 42 * percent;
    struct steady steady = {0};
    cr_expect_str_eq(order_of(&steady, &table, false), "wlsib");
    cr_expect_str_eq(order_of(&steady, &table, true), "islwb");
}

Test(steady, a_row_that_hovers_around_its_first_figure_stays_put)
{
    struct row *hovering = ROW('h', true, .hot = false);
    struct row *rows[] = {hovering, ROW('s', true, .cost.values[METRIC_WAIT_SLEEP] = NS_PER_S)};
    struct table table = {.basis.to_ns = NS_PER_S, .rows = rows, .count = COUNT_OF(rows)};
    table.basis.total.values[METRIC_PYTHON] = NS_PER_S;
    struct steady steady = {0};
    static const struct {
        int64_t cpu_ms;
        const char *order;
    } steps[] = {{9, "sh"}, {11, "sh"}, {9, "sh"}, {20, "hs"}, {11, "hs"}, {9, "sh"}};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        hovering->cost.values[METRIC_PYTHON] = steps[i].cpu_ms * NS_PER_MS;
        cr_expect_str_eq(order_of(&steady, &table, false), steps[i].order, "step %zu", i);
    }
    table.basis.to_ns = 50 * NS_PER_S;
    table.basis.total.values[METRIC_PYTHON] = 100 * NS_PER_MS;
    hovering->cost.values[METRIC_PYTHON] = 90 * NS_PER_MS;
    cr_expect_str_eq(order_of(&steady, &table, false), "hs", "the little work of an idle program");
}

Test(keys, no_key_is_bound_twice)
{
    for (enum request request = REQUEST_UP; request < REQUEST_COUNT; request++) {
        const struct binding *binding = keys_binding(request);
        cr_expect_neq(binding->keys[0], 0);
        for (size_t i = 0; i < COUNT_OF(binding->keys) && binding->keys[i]; i++)
            cr_expect_eq(keys_request(binding->keys[i]), request);
    }
}

Test(period, stepping_covers_any_run_in_few_steps_and_comes_back)
{
    static const int64_t lengths_s[] = {2, 45, 3600, 86400};
    for (size_t i = 0; i < COUNT_OF(lengths_s); i++) {
        struct run run = {.start_ns = 7, .now_ns = 7 + lengths_s[i] * NS_PER_S};
        struct period period = {.window = WINDOW_RECENT};
        int steps = 0;
        for (int64_t seen_from = run.now_ns; period_step(&period, &run, true); steps++) {
            cr_assert(period.from_ns < seen_from && steps < 100);
            cr_assert(steps == 0 || period.to_ns >= seen_from);
            seen_from = period.from_ns;
        }
        cr_expect_eq(period.from_ns, run.start_ns);
        for (steps = 0; period_step(&period, &run, false); steps++)
            cr_assert_lt(steps, 100);
        cr_expect_not(period.held);
    }
}
