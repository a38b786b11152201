#include <criterion/criterion.h>

#include "profile/query/radix.h"
#include "tests/unit/actor.h"

Test(radix, orders_keys_of_any_sign_and_size_and_keeps_ties_in_place)
{
    static const float scales[] = {-1e30F, -1, -1e-9F, 1e-9F, 1.001F, 1e30F};
    struct radix_item items[5000];
    uint64_t dice = 1, indexes = 0;
    for (uint32_t i = 0; i < COUNT_OF(items); i++) {
        float scale = scales[dice_roll(&dice, COUNT_OF(scales))];
        items[i] = (struct radix_item){scale * (float)dice_roll(&dice, 300), i};
    }
    radix_sort(items, COUNT_OF(items));
    for (size_t i = 1; i < COUNT_OF(items); i++) {
        struct radix_item a = items[i - 1], b = items[i];
        cr_assert(a.key > b.key || (a.key == b.key && a.index < b.index), "at %zu", i);
        indexes += b.index;
    }
    cr_expect_eq(indexes + items[0].index, 4999 * 5000 / 2);
}

Test(radix, a_large_table_sorted_by_a_blank_column_is_in_order_of_wall_time)
{
    struct profile *profile = profile_new(NULL);
    struct actor actor = actor_start(profile, (struct casting){0});
    uint64_t dice = 1;
    for (int line = 1; line <= 1000; line++) {
        char *frame = alloc_format("/a.py:%d:f", line);
        /* Too close together for a float to tell apart. */
        int64_t wait_ns = NS_PER_S + (int64_t)dice_roll(&dice, 2000);
        ACTOR_SPEND(&actor, actor_stack(&actor, frame), [METRIC_WAIT_IO] = wait_ns);
        free(frame);
    }
    actor_tick(&actor, 2000);
    actor_exit(&actor);
    struct table table = {0};
    struct query query = query_default(profile);
    table_query(&table, profile, &query, TABLE_LINES);
    cr_assert_eq(table.count, 1000);
    for (size_t i = 1; i < table.count; i++)
        cr_assert_geq(cost_wall(&table.rows[i - 1]->cost), cost_wall(&table.rows[i]->cost));
    table_free(&table);
    profile_free(profile);
}
