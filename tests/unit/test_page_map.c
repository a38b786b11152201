/* src/resident against a made-up process, whose every page has a known owner. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "resident/resident.h"

#define PAGE 4096
#define MB (INT64_C(1) << 20)
#define BASE ((uintptr_t)1 << 42)
#define PAGE_COUNT (2048 * MB / PAGE)
#define STACKS 16
#define PERIOD_NS (10 * NS_PER_MS)
#define PRIVATE (OS_PAGE_PRESENT | OS_PAGE_EXCLUSIVE)

static struct {
    struct resident *map;
    uint8_t *states;
    int64_t now_ns, present, faults, reads;
    /* An empty mapping just before the pages. */
    uintptr_t reserved;
    int64_t held[STACKS], first_touched[STACKS];
} world;

static bool read_pages(void *owner, uint64_t first, uint8_t *states)
{
    (void)owner;
    world.reads++;
    if (first - BASE / PAGE < PAGE_COUNT)
        memcpy(states, world.states + (first - BASE / PAGE), CHUNK_PAGES);
    else
        memset(states, 0, CHUNK_PAGES);
    return true;
}

static bool each_mapping(void *owner, os_mapping_visitor *visit, void *context)
{
    (void)owner;
    visit(context, &(struct os_mapping){.start = BASE - world.reserved,
                                        .end = BASE + PAGE_COUNT * PAGE,
                                        .is_accessible = true,
                                        .path = ""});
    return true;
}

static int64_t resident_bytes(void *owner)
{
    (void)owner;
    return world.present * PAGE;
}

static int64_t count_faults(void *owner)
{
    (void)owner;
    return world.faults;
}

static void charge(void *owner, uint32_t stack, int64_t bytes, bool first_touched)
{
    (void)owner;
    cr_assert(stack > 0 && stack < STACKS);
    world.held[stack] += bytes;
    world.first_touched[stack] += first_touched ? bytes : 0;
    cr_assert_geq(world.held[stack], 0);
}

static uint32_t line_of(void *owner, uint32_t stack)
{
    (void)owner;
    return stack;
}

static void set_pages(int64_t from_mb, int64_t size_mb, uint8_t state)
{
    for (int64_t page = from_mb * MB / PAGE; page < (from_mb + size_mb) * MB / PAGE; page++) {
        world.present += (state != 0) - (world.states[page] != 0);
        world.states[page] = state;
    }
}

static void open_world(bool is_late)
{
    world.map = calloc(1, sizeof *world.map);
    world.states = calloc(PAGE_COUNT, 1);
    world.now_ns = 100 * NS_PER_S;
    struct page_source source = {.read_pages = read_pages,
                                 .each_mapping = each_mapping,
                                 .resident_bytes = resident_bytes,
                                 .count_faults = count_faults};
    resident_open(world.map, (struct resident_options){source, charge, line_of, PAGE, is_late});
    /* A count of zero would mean that it cannot be read. No line can find this page. */
    world.present = 1;
}

static void close_world(void)
{
    free(world.map);
    free(world.states);
}

TestSuite(page_map, .fini = close_world);

static void tick(uint32_t stack, enum touch touch)
{
    world.now_ns += PERIOD_NS;
    resident_see_sample(world.map, (struct claim){stack, touch, PERIOD_NS, world.now_ns});
    resident_look(world.map, world.now_ns, LOOK_ORDINARY);
}

static void run(uint32_t stack, int periods)
{
    while (periods--)
        tick(stack, TOUCH_NONE);
}

/* At 10 MB a period. */
static void touch(uint32_t stack, int64_t from_mb, int64_t size_mb)
{
    for (int64_t done = 0; done < size_mb; done += 10) {
        int64_t step = size_mb - done < 10 ? size_mb - done : 10;
        set_pages(from_mb + done, step, PRIVATE);
        world.faults += step * MB / PAGE;
        tick(stack, TOUCH_IN_FAULT);
    }
}

static void change(enum change_kind kind, uint32_t stack, int64_t from_mb, int64_t size_mb)
{
    changes_add(&world.map->changes, &world.map->pages,
                (struct change){.kind = kind,
                                .range = {BASE + from_mb * MB, size_mb * MB},
                                .stack = stack,
                                .time_ns = world.now_ns});
}

Test(page_map, only_the_line_whose_pages_went_loses_them)
{
    open_world(false);
    run(9, 10);
    touch(1, 0, 200);
    touch(2, 200, 100);
    run(9, 10);
    cr_expect_eq(world.held[1] / MB, 200);
    cr_expect_eq(world.held[2] / MB, 100);
    set_pages(200, 100, 0);
    run(9, 100);
    cr_expect_eq(world.held[1] / MB, 200);
    cr_expect_eq(world.first_touched[1], world.held[1]);
    cr_expect_eq(world.held[2], 0);
    cr_expect_eq(world.held[9], 0);
}

Test(page_map, slow_growth_waits_for_a_sample_in_a_fault)
{
    open_world(false);
    for (int step = 0; step < 150; step++) {
        set_pages(step, 1, PRIVATE);
        tick(step % 30 == 29 ? 1 : 9, step % 30 == 29 ? TOUCH_IN_FAULT : TOUCH_NONE);
        tick(8, TOUCH_IN_SYSTEM_CALL);
    }
    cr_expect_eq(world.held[1] / MB, 150);
    cr_expect_eq(world.held[8] + world.held[9], 0);
}

Test(page_map, a_block_goes_to_the_line_that_fills_it_and_then_to_the_next_that_has_it)
{
    open_world(false);
    change(CHANGE_ALLOCATE, 1, 0, 1000);
    run(1, 20);
    touch(2, 0, 100);
    cr_expect_eq(world.held[1], 0);
    cr_expect_eq(world.held[2], 100 * MB);
    cr_expect_eq(world.first_touched[2], 0);
    change(CHANGE_KEEP, 0, 0, 1000);
    run(9, 1);
    cr_expect_eq(world.held[2], 0);
    cr_expect_eq(resident_parts(world.map).heap, 100 * MB);
    change(CHANGE_ALLOCATE, 3, 20, 60);
    run(9, 1);
    cr_expect_eq(world.held[3], 60 * MB);
    cr_expect_eq(resident_parts(world.map).heap, 40 * MB);
}

Test(page_map, a_block_that_no_sample_saw_filled_goes_to_its_line)
{
    open_world(false);
    run(9, 10);
    change(CHANGE_ALLOCATE, 1, 64, 16);
    set_pages(64, 16, PRIVATE);
    run(9, 10);
    cr_expect_eq(world.held[1], 16 * MB);
}

Test(page_map, shared_pages_count_when_copied_but_not_when_merely_left_behind)
{
    open_world(false);
    set_pages(0, 300, OS_PAGE_PRESENT);
    run(9, 30);
    cr_expect_eq(resident_parts(world.map).shared, 300 * MB);
    touch(1, 0, 100);
    run(9, 100);
    cr_expect_eq(world.held[1] / MB, 100);
    set_pages(100, 200, PRIVATE);
    tick(2, TOUCH_IN_FAULT);
    run(9, 300);
    cr_expect_eq(world.held[2], 0);
    cr_expect_eq(resident_parts(world.map).shared, 0);
}

Test(page_map, a_parent_keeps_the_pages_that_a_child_shares)
{
    open_world(false);
    touch(1, 0, 100);
    set_pages(0, 100, OS_PAGE_PRESENT);
    set_pages(90, 10, 0);
    run(9, 100);
    cr_expect_eq(world.held[1] / MB, 90);
}

Test(page_map, a_block_filled_just_before_a_fork_stays_on_its_line)
{
    open_world(false);
    run(9, 10);
    change(CHANGE_ALLOCATE, 1, 0, 12);
    set_pages(0, 12, OS_PAGE_PRESENT);
    world.map->search.rules.has_forked = true;
    run(9, 10);
    world.map->search.rules.has_forked = false;
    set_pages(0, 12, PRIVATE);
    touch(2, 100, 30);
    run(9, 100);
    cr_expect_eq(world.held[1] / MB, 12);
    cr_expect_eq(world.held[2] / MB, 30);
}

Test(page_map, pages_from_before_watching_go_to_no_line)
{
    open_world(true);
    set_pages(0, 500, PRIVATE);
    for (int i = 0; i < 20; i++)
        tick(1, TOUCH_IN_FAULT);
    touch(2, 600, 50);
    cr_expect_eq(world.held[1], 0);
    cr_expect_eq(world.held[2], 50 * MB);
}

Test(page_map, a_steady_process_is_not_scanned_and_a_restless_one_within_the_budget)
{
    open_world(false);
    touch(1, 0, 1500);
    run(9, 300);
    world.reads = 0;
    run(9, 1000);
    cr_expect_eq(world.reads, 0);
    for (uint64_t i = 0; i < 10000; i++) {
        int64_t at = (int64_t)(hash_word(i) % 187) * 8;
        set_pages(at, 8, world.states[at * MB / PAGE] ? 0 : PRIVATE);
        run(9, 1);
    }
    /* At 2.5 microseconds or more each, that is 0.3% of these 100 seconds. */
    cr_expect_lt(world.reads, 120000);
}

Test(page_map, blocks_that_come_and_go_between_looks_leave_one_change)
{
    open_world(false);
    for (int64_t size = 1; size <= 1000; size++) {
        change(CHANGE_ALLOCATE, 1, 0, size);
        change(CHANGE_KEEP, 0, 0, size);
    }
    cr_expect_eq(world.map->changes.count, 1);
    cr_expect_eq(world.map->pages.count, 0);
}

Test(page_map, many_blocks_that_grow_or_shrink_in_turn_leave_few_changes)
{
    open_world(false);
    for (int64_t turn = 0; turn < 80; turn++)
        for (int64_t block = 0; block < 40; block++) {
            int64_t size = block % 2 ? 1 + turn : 80 - turn;
            change(CHANGE_ALLOCATE, 1, block * 100, size);
            change(block % 4 < 2 ? CHANGE_KEEP : CHANGE_UNMAP, 0, block * 100, size);
        }
    cr_expect_eq(world.map->changes.count, 40);
    cr_expect_eq(world.map->pages.count, 0);
}

Test(page_map, an_unmapping_of_any_length_ends_and_takes_only_its_own_pages, .timeout = 60)
{
    open_world(false);
    touch(1, 0, 100);
    touch(2, 1000, 100);
    run(9, 100);
    change(CHANGE_UNMAP, 0, 51, INT64_C(1) << 42);
    changes_apply(&world.map->changes, &world.map->pages);
    cr_expect_eq(world.held[1], 51 * MB);
    cr_expect_eq(world.held[2], 0);
}

Test(page_map, a_block_that_moves_carries_no_more_than_is_resident)
{
    open_world(false);
    run(9, 10);
    set_pages(0, 100, PRIVATE);
    changes_add(
        &world.map->changes, &world.map->pages,
        (struct change){
            .kind = CHANGE_ALLOCATE, .range = {BASE, 1500 * MB}, .stack = 1, .carried = 1000 * MB});
    run(9, 1);
    cr_expect_eq(world.held[1] / MB, 100);
}

Test(page_map, faults_before_an_allocation_give_no_right_to_its_pages)
{
    open_world(false);
    run(9, 10);
    touch(1, 500, 20);
    world.now_ns++;
    change(CHANGE_ALLOCATE, 1, 0, 400);
    touch(2, 0, 400);
    run(9, 10);
    cr_expect_eq(world.held[1] / MB, 20);
    cr_expect_eq(world.held[2] / MB, 400);
}

Test(page_map, a_stray_sample_on_the_allocating_line_takes_nothing_from_the_line_that_fills)
{
    open_world(false);
    run(9, 10);
    change(CHANGE_ALLOCATE, 1, 0, 400);
    tick(1, TOUCH_IN_FAULT);
    touch(2, 0, 400);
    run(9, 10);
    cr_expect_eq(world.held[2] / MB, 400);
}

Test(page_map, a_block_waits_for_a_sample_in_a_fault_while_it_is_being_filled)
{
    open_world(false);
    run(9, 10);
    change(CHANGE_ALLOCATE, 1, 0, 400);
    for (int64_t done = 0; done < 100; done += 20) {
        set_pages(done, 20, PRIVATE);
        world.faults += 10;
        tick(2, TOUCH_NONE);
    }
    touch(2, 100, 300);
    run(9, 10);
    cr_expect_eq(world.held[2] / MB, 400);
}

Test(page_map, a_steep_rise_to_a_new_high_is_found_at_once_even_without_credit)
{
    open_world(false);
    run(9, 10);
    touch(1, 500, 100);
    world.map->search.credit_ns = 0;
    change(CHANGE_ALLOCATE, 2, 0, 400);
    set_pages(0, 400, PRIVATE);
    world.map->search.highest = (500 - 8) * MB / PAGE;
    tick(2, TOUCH_IN_SYSTEM_CALL);
    cr_expect_geq(world.held[2] / MB, 200);
}

Test(page_map, a_terabyte_of_empty_addresses_does_not_hold_up_the_search)
{
    open_world(false);
    world.reserved = (uintptr_t)1 << 40;
    run(9, 1000);
    touch(1, 100, 200);
    run(9, 100);
    cr_expect_eq(world.held[1] / MB, 200);
}

Test(page_map, any_history_ends_with_each_line_holding_what_it_touched)
{
    enum {
        SLOTS = 40,
        SLOT_MB = 50
    };
    open_world(false);
    run(STACKS - 1, 10);
    struct {
        int64_t size_mb;
        uint32_t owner;
        bool is_seen;
    } slots[SLOTS] = {0};
    for (uint64_t turn = 1; turn <= 400; turn++) {
        uint64_t draw = hash_word(hash_word(turn));
        int64_t at = (int64_t)(draw % SLOTS), from_mb = at * SLOT_MB;
        if (slots[at].owner) {
            if (slots[at].is_seen)
                change(CHANGE_UNMAP, 0, from_mb, SLOT_MB);
            set_pages(from_mb, SLOT_MB, 0);
            slots[at].owner = 0;
        } else {
            slots[at].owner = 1 + (draw >> 8) % (STACKS - 2);
            slots[at].size_mb = 1 + (int64_t)((draw >> 16) % SLOT_MB);
            if ((slots[at].is_seen = draw >> 32 & 1))
                change(CHANGE_ALLOCATE, slots[at].owner, from_mb, SLOT_MB);
            touch(slots[at].owner, from_mb, slots[at].size_mb);
        }
        run(STACKS - 1, 200);
    }
    int64_t truth[STACKS] = {0}, restated[STACKS];
    for (int at = 0; at < SLOTS; at++)
        truth[slots[at].owner] += slots[at].owner ? slots[at].size_mb : 0;
    for (int stack = 1; stack < STACKS; stack++)
        cr_expect_eq(world.held[stack] / MB, truth[stack], "stack %d", stack);
    memcpy(restated, world.held, sizeof restated);
    memset(world.held, 0, sizeof world.held);
    pages_compact(&world.map->pages);
    pages_restate(&world.map->pages);
    cr_expect_arr_eq(world.held, restated, sizeof restated);
    resident_forget_stacks(world.map);
    cr_expect_arr_eq(world.held, (int64_t[STACKS]){0}, sizeof restated);
}
