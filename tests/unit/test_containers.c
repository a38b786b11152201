#include <criterion/criterion.h>

#include "base/hash.h"
#include "base/index.h"
#include "base/map.h"
#include "tests/unit/actor.h"

Test(map, agrees_with_an_array_through_sets_and_removals)
{
    struct map map = {0};
    int64_t expected[500] = {0};
    uint64_t dice = 1;
    for (int step = 0; step < 50000; step++) {
        uint64_t key = dice_roll(&dice, COUNT_OF(expected));
        expected[key] = (int64_t)dice_roll(&dice, 3) - 1;
        map_set(&map, key << 32, expected[key]);
    }
    size_t present = 0;
    for (uint64_t key = 0; key < COUNT_OF(expected); key++) {
        cr_assert_eq(map_get(&map, key << 32), expected[key]);
        present += expected[key] != 0;
    }
    cr_expect_eq(map.count, present);
    map_free(&map);
}

static uint64_t crowded_hash(const void *items, uint32_t id)
{
    return hash_word(((const uint32_t *)items)[id] % 50);
}

Test(index, finds_every_id_after_growing_and_among_collisions)
{
    uint32_t items[300];
    struct index index = {0};
    for (uint32_t id = 1; id < COUNT_OF(items); id++) {
        items[id] = 7 * id;
        cr_assert_eq(index_add(&index, crowded_hash, items), id);
    }
    for (uint32_t id = 1; id < COUNT_OF(items); id++) {
        uint64_t probe = crowded_hash(items, id);
        uint32_t found;
        while ((found = index_next(&index, &probe)) && found != id)
            continue;
        cr_assert_eq(found, id);
    }
    index_free(&index);
}

Test(buffer, is_a_queue_that_reuses_its_room)
{
    struct buffer buffer = {0};
    cr_expect_eq(buffer_span(&buffer).size, 0);
    buffer_append(&buffer, span_of("ab"));
    for (int i = 0; i < 10000; i++) {
        buffer_append(&buffer, span_of("cdeab"));
        buffer_consume(&buffer, 5);
    }
    cr_expect(span_equal(buffer_span(&buffer), span_of("ab")));
    cr_expect_lt(buffer.capacity, 100);
    buffer_free(&buffer);
}

Test(array, grows_with_zeros)
{
    ARRAY(int) array = {0};
    ARRAY_PUSH(array, 7);
    ARRAY_RESERVE(array, 1000);
    cr_expect_eq(array.items[0], 7);
    cr_expect_eq(array.items[999], 0);
    free(array.items);
}

Test(number, saturates_instead_of_wrapping)
{
    cr_expect_eq(number_add(INT64_MAX, 1), INT64_MAX);
    cr_expect_eq(number_add(-INT64_MAX, -1), -INT64_MAX);
    cr_expect_eq(number_add(5, -7), -2);
    cr_expect_eq(number_from_double(-2.6), -3);
    cr_expect_gt(number_from_double(1e300), INT64_C(1) << 61);
}
