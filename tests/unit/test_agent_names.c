#include <criterion/criterion.h>
#include <stdio.h>

#include "sampler/thread/heap.h"
#include "sampler/thread/names.h"
#include "tests/unit/actor.h"

Test(heap, room_that_small_blocks_gave_back_serves_a_large_one)
{
    static struct heap heap;
    int32_t count = 0;
    for (int32_t *block; (block = heap_take(&heap, count, 200)); count++)
        *block = count;
    for (int32_t handle = 0; handle < count; handle += 2)
        heap_return(&heap, handle);
    cr_assert_not_null(heap_take(&heap, 0, HEAP_SIZE / 3));
    int32_t handle = NO_HANDLE;
    for (int32_t expected = 1; expected < count; expected += 2) {
        handle = heap_next(&heap, handle);
        cr_assert(handle == expected && *(int32_t *)heap_at(&heap, handle) == expected);
    }
    cr_assert_eq(heap_next(&heap, handle), 0);
    cr_assert_eq(heap_next(&heap, 0), NO_HANDLE);
}

Test(heap, blocks_that_come_and_go_touch_little_of_it)
{
    static struct heap heap;
    uint64_t dice = 1;
    for (int round = 0; round < 100000; round++) {
        int32_t handle = (int32_t)dice_roll(&dice, 100);
        if (heap_at(&heap, handle))
            heap_return(&heap, handle);
        cr_assert(heap_take(&heap, handle, dice_roll(&dice, 1000)) && heap.end < HEAP_SIZE / 8);
    }
}

Test(names, a_sweep_keeps_what_is_marked_and_frees_the_rest)
{
    static struct names names;
    uint16_t kept = 0;
    for (int round = 0; round < 3; round++) {
        char text[32];
        for (int i = 0; i < MAX_STRINGS - 10; i++) {
            (void)snprintf(text, sizeof text, "<%d %d>", round, i);
            uint16_t frame = names_marker(&names, text);
            cr_assert_neq(frame, 0);
            kept = round == 0 && i == 777 ? frame : kept;
        }
        names_unmark(&names);
        names_keep(&names, kept);
        names_sweep(&names);
        kept = names.kept_frames[kept];
        cr_assert_eq(names_marker(&names, "<0 777>"), kept);
        cr_assert(names.string_count == 1 && names.frame_count == 1);
    }
}
