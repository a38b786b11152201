#include <criterion/criterion.h>

#include "profile/model/bounds.h"
#include "profile/query/columns.h"
#include "profile/query/detail.h"
#include "profile/query/flame.h"
#include "profile/query/listing.h"
#include "profile/query/summary.h"
#include "profile/query/tasks.h"
#include "tests/unit/shop.h"

static struct profile *profile;
static struct query query;
static struct table table;

static void set_up(void)
{
    profile = shop_profile();
    query = query_default(profile);
    table_query(&table, profile, &query, TABLE_LINES);
}

static void tear_down(void)
{
    table_free(&table);
    profile_free(profile);
}

TestSuite(queries, .init = set_up, .fini = tear_down);

static int cpu_seconds(struct row row)
{
    return (int)(cost_cpu(&row.cost) / NS_PER_S);
}

#define EXPECT_CELL(column, row, expected)                                                         \
    do {                                                                                           \
        struct cell cell = column_cell(column, row, &table.basis, true);                           \
        cr_expect_str_eq(cell.text, expected, "got '%s'", cell.text);                              \
    } while (0)

Test(queries, lines_come_by_cpu_time_with_their_cells)
{
    cr_assert_eq(table.count, 3);
    table_fill_trends(&table, profile, table.rows, table.count, COLUMN_TREND_POINTS);
    const struct row *hot = table.rows[0], *idle = table.rows[1], *leak = table.rows[2];
    cr_expect(hot->place.line == 7 && hot->hot && !idle->hot && idle->active && !leak->hot);
    EXPECT_CELL(COLUMN_PYTHON, hot, "40");
    EXPECT_CELL(COLUMN_NATIVE, hot, "20");
    EXPECT_CELL(COLUMN_SYSTEM, hot, "");
    EXPECT_CELL(COLUMN_GPU, hot, "-");
    EXPECT_CELL(COLUMN_ALLOC, hot, "96");
    EXPECT_CELL(COLUMN_COPY, hot, "240");
    EXPECT_CELL(COLUMN_SAMPLES, hot, "600");
    EXPECT_CELL(COLUMN_CPU_TREND, hot, "########");
    EXPECT_CELL(COLUMN_MEMORY_TREND, hot, "");
    EXPECT_CELL(COLUMN_WAIT, idle, "100");
    EXPECT_CELL(COLUMN_NET, leak, "+20");
    EXPECT_CELL(COLUMN_PYTHON_MEMORY, leak, "100");
    EXPECT_CELL(COLUMN_MEMORY_TREND, leak, ".:-==+*#");
    cr_expect_geq(leak->leak_likelihood, 0.95);
    cr_expect_float_eq(leak->leak_bytes_per_s / MB, 2, 0.01);
}

Test(queries, cells_are_blank_when_small_and_always_fit)
{
    struct row row = {.cost.values = {[METRIC_PYTHON] = 99 * NS_PER_MS,
                                      [METRIC_LIVE] = -1000,
                                      [METRIC_COPY] = 4 * MB,
                                      [METRIC_NATIVE] = 1234 * NS_PER_S}};
    EXPECT_CELL(COLUMN_PYTHON, &row, "");
    EXPECT_CELL(COLUMN_NET, &row, "");
    EXPECT_CELL(COLUMN_COPY, &row, "");
    EXPECT_CELL(COLUMN_NATIVE, &row, "12k");
    cr_expect(strcmp(cell_bytes(-3, true).text, "0 MB") == 0);
    cr_expect(strcmp(cell_bytes(2.7 * MB, true).text, "+2.7 MB") == 0);
    cr_expect(strcmp(cell_bytes(1536.0 * MB, false).text, "1.5 GB") == 0);
    cr_expect(strcmp(cell_duration(59960 * NS_PER_MS).text, "1:00") == 0);
    cr_expect(strcmp(cell_duration(3734 * NS_PER_S).text, "1:02:14") == 0);
}

Test(queries, columns_are_found_by_name_and_sort)
{
    enum column_id id;
    cr_expect(column_find("PY%", &id) && id == COLUMN_PYTHON);
    cr_expect(column_find("nat", &id) && id == COLUMN_NATIVE);
    cr_expect(column_find("memory", &id) && id == COLUMN_NET);
    cr_expect(column_find("cpu", &id) && id == COLUMN_CPU);
    cr_expect_not(column_find("speed", &id));
    column_sort(&table, COLUMN_WALL, false);
    cr_expect_eq(table.rows[0]->place.line, 11);
    column_sort(&table, COLUMN_NET, true);
    cr_expect_eq(table.rows[2]->place.line, 9);
}

Test(queries, scope_and_narrowing_change_the_rows)
{
    query.scope = SCOPE_ALL;
    table_query(&table, profile, &query, TABLE_FILES);
    cr_expect_eq(cpu_seconds(row_in(&table, SHOP_LIBRARY, 0)), 2);
    query = (struct query){.process = 1, .thread = 3};
    table_query(&table, profile, &query, TABLE_LINES);
    cr_expect(table.count == 1 && cpu_seconds(*table.rows[0]) == 2);
    cr_expect_eq(cost_wall(&table.basis.total), 2 * NS_PER_S);
}

Test(queries, functions_have_own_and_total_cost)
{
    table_query(&table, profile, &query, TABLE_FUNCTIONS);
    struct row total = row_in(&table, SHOP, 6), home = row_in(&table, SHOP, 3);
    cr_expect(cpu_seconds(total) == 6 && total.total_cpu_ns == 6 * NS_PER_S);
    cr_expect(cpu_seconds(home) == 0 && home.total_cpu_ns == 2 * NS_PER_S);
    cr_expect_null(row_in(&table, SHOP_LIBRARY, 40).place.file);
}

Test(queries, a_line_is_traced_up_to_its_callers_and_down_to_native_code)
{
    struct detail detail = {0};
    detail_query(&detail, profile, &query, table.rows[0]->id, 10);
    cr_expect(cpu_seconds(detail.own) == 6 && cpu_seconds(detail.total) == 6);
    cr_expect_float_eq(detail.trend.cpu[4], 60, 0.01);
    cr_expect_eq(cpu_seconds(row_in(&detail.callers, SHOP, 2)), 4);
    cr_expect_eq(cpu_seconds(row_in(&detail.origins, SHOP, 4)), 2);
    cr_expect_eq(cpu_seconds(row_in(&detail.callees, SHOP_LIBRARY, 9)), 2);
    cr_expect(detail.threads.count == 2 && detail.threads.rows[1]->thread == 3);
    cr_assert_eq(detail.leaves.count, 1);
    cr_expect_str_eq(detail.leaves.rows[0]->place.function, "deflate");

    detail_query(&detail, profile, &query, detail.leaves.rows[0]->id, 10);
    cr_expect(cpu_seconds(detail.own) == 0 && cpu_seconds(detail.total) == 2);
    cr_expect_eq(cpu_seconds(row_in(&detail.callers, SHOP, 7)), 2);
    detail_free(&detail);
}

Test(queries, the_flame_tree_adds_up_and_zooms)
{
    struct flame flame = {0};
    flame_query(&flame, profile, &query, FLAME_CPU, 0, 0);
    cr_expect(flame.total == 6 * NS_PER_S && flame.max_depth == 6);
    const struct flame_node *nodes = flame.nodes.items;
    const struct flame_node *cart =
        &nodes[nodes[nodes[nodes->first_child].first_child].first_child];
    const struct flame_node home = nodes[cart->next_sibling];
    cr_expect(cart->offset == 0 && home.offset == 4 * NS_PER_S && home.self == 0);
    flame_query(&flame, profile, &query, FLAME_CPU, home.stack, 0);
    cr_expect(flame.nodes.count == 4 && flame.nodes.items[3].self == 2 * NS_PER_S);
    flame_query(&flame, profile, &query, FLAME_CPU, 0, 0.5);
    cr_expect_eq(flame.nodes.count, 5);

    query = (struct query){WINDOW_RANGE, ACTOR_EPOCH_NS + 3 * NS_PER_S,
                           .to_ns = ACTOR_EPOCH_NS + 6 * NS_PER_S};
    flame_query(&flame, profile, &query, FLAME_LIVE, 0, 0);
    cr_expect_float_eq((double)flame.total / MB, 12, 0.01);
    flame_free(&flame);
}

Test(queries, the_header_has_totals_memory_and_growth)
{
    struct summary summary;
    query = (struct query){WINDOW_RANGE, ACTOR_EPOCH_NS + 6 * NS_PER_S, .to_ns = INT64_MAX};
    summary_query(&summary, profile, &query, 4);
    cr_expect_float_eq(basis_percent(&summary.basis, cost_cpu(&summary.basis.total)), 60, 0.01);
    cr_expect_float_eq(basis_percent(&summary.basis, summary.basis.total.values[METRIC_OVERHEAD]),
                       1, 0.01);
    cr_expect_float_eq(summary.growth_bytes_per_s / MB, 2, 0.01);
    cr_expect_float_eq(summary.trend.memory[0] / MB, 14, 0.01);
    cr_expect(summary.peak_bytes == summary.memory_bytes && summary.rss.total == 50 * MB);
    cr_expect(summary.processes == 2 && summary.threads == 3 && summary.samples == 600);
}

Test(queries, processes_form_a_tree_with_their_threads)
{
    table_query(&table, profile, &query, TABLE_PROCESSES);
    const uint32_t expected[][4] = {
        {1, 0, 0, 6}, {1, 2, 1, 4}, {1, 3, 1, 2}, {2, 0, 1, 0}, {2, 2, 2, 0}};
    cr_assert_eq(table.count, COUNT_OF(expected));
    for (size_t i = 0; i < table.count; i++) {
        const struct row *row = table.rows[i];
        const uint32_t got[] = {row->id, row->thread, row->depth, (uint32_t)cpu_seconds(*row)};
        cr_expect_arr_eq(got, expected[i], sizeof got, "row %zu", i);
    }
    table_fill_trends(&table, profile, table.rows, table.count, 5);
    cr_expect_float_eq(table.rows[2]->trend->cpu[1], 20, 0.01);
}

Test(queries, a_reduced_listing_has_one_gap_for_each_quiet_stretch)
{
    struct listing listing = {0};
    listing_make(&listing, profile, &table, table.rows[0]->place.file_id, false);
    cr_expect(listing.items.count == 13 && listing.items.items[6].row == table.rows[0]);
    listing_make(&listing, profile, &table, table.rows[0]->place.file_id, true);
    const uint32_t numbers[] = {1, 7, 8, 9, 10, 11, 12};
    cr_assert_eq(listing.items.count, COUNT_OF(numbers));
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        cr_expect(listing.items.items[i].number == numbers[i] &&
                  listing.items.items[i].gap == !(i % 2));
    listing_free(&listing);
}

Test(queries, nothing_is_hot_in_an_idle_program)
{
    struct actor actor = actor_start(profile, (struct casting){.pid = 300, .start_ms = 10000});
    uint64_t stack = actor_stack(&actor, "/a.py:1:f");
    for (int tick = 0; tick < 150; tick++) {
        ACTOR_SPEND(&actor, stack, [METRIC_PYTHON] = NS_PER_MS / 2, [METRIC_ALLOC] = 1000);
        actor_tick(&actor, 100);
    }
    query.window = WINDOW_RECENT;
    table_query(&table, profile, &query, TABLE_LINES);
    cr_expect(table.count == 1 && !table.rows[0]->hot && !table.rows[0]->active);
    query.threshold_percent = 0.1;
    table_query(&table, profile, &query, TABLE_LINES);
    cr_expect(table.rows[0]->active);
    actor_exit(&actor);
}

Test(queries, tasks_are_grouped_by_line_and_loop_blocks_are_all_counted)
{
    enum {
        BLOCKS = PROFILE_MAX_LOOP_BLOCKS + 100
    };
    struct actor actor = actor_start(profile, (struct casting){.pid = 300, .start_ms = 10000});
    uint8_t sleep = (uint8_t)actor_stack(&actor, "/a.py:1:f;/lib/python3.13/asyncio/t.py:2:sleep");
    uint8_t read = (uint8_t)actor_stack(&actor, "/a.py:1:f;/lib/python3.13/asyncio/t.py:3:read");
    const uint8_t groups[] = {sleep, 5, read, 2};
    actor_say(&actor, &(struct record){RECORD_TASKS, .tasks = {1, 0, {groups, sizeof groups}}});
    actor_add(&actor, (struct delta_entry){sleep, 0, {[METRIC_TASK_WAIT] = NS_PER_S}});
    for (uint64_t i = 0; i < BLOCKS; i++) {
        for (uint64_t ms = 100; ms <= (i ? 200 : 900); ms += 100)
            actor_say(&actor, &(struct record){RECORD_LOOP_BLOCK,
                                               .loop_block = {1, 2, read, (uint64_t)actor.now_ns,
                                                              ms * NS_PER_MS}});
        actor_tick(&actor, 1000);
    }
    struct tasks tasks = {0};
    tasks_query(&tasks, profile, &query);
    cr_assert(tasks.groups.count == 1 && tasks.task_count == 7);
    cr_expect(tasks.groups.items->count == 7 && tasks.groups.items->wait_ns == NS_PER_S);
    cr_expect_null(row_at(profile, SCOPE_YOURS, "/a.py", 1).place.file);

    struct loop_block blocks[2];
    cr_assert_eq(tasks_loop_blocks(profile, &query, blocks, 2), 1);
    cr_expect(blocks->count == BLOCKS && blocks->longest_ns == 900 * NS_PER_MS);
    query.window = WINDOW_RECENT;
    cr_assert_eq(tasks_loop_blocks(profile, &query, blocks, 2), 1);
    cr_expect(blocks->count == 10 && blocks->longest_ns == 200 * NS_PER_MS);
    tasks_free(&tasks);
    actor_exit(&actor);
}
