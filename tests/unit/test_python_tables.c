#include <criterion/criterion.h>

#include "python/call_sites.h"
#include "python/line_table.h"

#define BYTES(...) ((struct span){(const uint8_t[]){__VA_ARGS__}, sizeof(uint8_t[]){__VA_ARGS__}})

static int32_t line_at(int minor, struct span table, uint32_t instruction)
{
    struct py_line_run runs[16];
    size_t count = py_line_runs(minor, table, 10, runs, COUNT_OF(runs));
    return runs[py_line_run_at(runs, count, instruction)].line;
}

Test(line_table, entering_a_function_is_charged_to_its_first_statement)
{
    const struct py_line_run function[] = {{0, 10}, {2, 12}, {5, 13}};
    cr_assert_eq(py_line_run_charged(function, 3, 1, 1, 10), 1);
    cr_assert_eq(py_line_run_charged(function, 3, 4, 1, 10), 1);
    cr_assert_eq(py_line_run_charged(function, 3, 5, 1, 10), 2);
    const struct py_line_run lambda[] = {{0, 10}, {6, 11}};
    cr_assert_eq(py_line_run_charged(lambda, 2, 0, 0, 10), 0);
    cr_assert_eq(py_line_run_charged(lambda, 1, 0, 0, 10), 0);
    const struct py_line_run before_3_11[] = {{0, 11}, {2, 12}};
    cr_assert_eq(py_line_run_charged(before_3_11, 2, 0, 0, 10), 0);
}

Test(line_table, steps_follow_their_bytes_in_3_9)
{
    struct span table = BYTES(0, 1, 4, 127, 0, 3, 2, 0xff);
    cr_assert_eq(line_at(9, table, 1), 11);
    cr_assert_eq(line_at(9, table, 2), 141);
    cr_assert_eq(line_at(9, table, 50), 140);
}

Test(line_table, code_with_no_line_stays_on_the_last_in_3_10)
{
    struct span table = BYTES(4, 1, 2, 0x80, 2, 2);
    cr_assert_eq(line_at(10, table, 2), 11);
    cr_assert_eq(line_at(10, table, 3), 13);
}

Test(line_table, every_location_form_is_read)
{
    /* Short, one line on, long and 100 on, none, no columns and 2 back. */
    struct span table = BYTES(0x80, 0, 0xd9, 1, 2, 0xf0, 0x48, 3, 0, 1, 1, 0xf8, 0xe8, 5);
    const int32_t lines[] = {10, 11, 11, 111, 111, 109};
    for (uint32_t i = 0; i < COUNT_OF(lines); i++)
        cr_assert_eq(line_at(12, table, i), lines[i]);
}

Test(line_table, an_empty_table_gives_the_first_line)
{
    for (int minor = 9; minor <= 11; minor++)
        cr_assert_eq(line_at(minor, span_of(""), 7), 10);
}

Test(call_sites, a_nested_call_has_the_deeper_slot)
{
    /* f(g(x)) in 3.10: three LOAD_GLOBAL, two CALL_FUNCTION, RETURN_VALUE. */
    int16_t depths[6];
    struct py_bytecode code = {py_layout_find(3, 10, false),
                               BYTES(116, 0, 116, 1, 116, 2, 131, 1, 131, 1, 83, 0), span_of(""),
                               depths};
    struct py_call_site sites[2];
    cr_assert_eq(py_call_sites(&code, sites, 2), 2);
    cr_assert_eq(py_call_site_at(sites, 2, 3)->slot, 1);
    cr_assert_eq(py_call_site_at(sites, 2, 4)->slot, 0);
    cr_assert_null(py_call_site_at(sites, 2, 5));
}

Test(layout, versions_without_a_table_are_refused)
{
    cr_assert_null(py_layout_find(3, 8, false));
    cr_assert_null(py_layout_find(2, 11, false));
    cr_assert_null(py_layout_find(3, 13, true));
    cr_assert(py_layout_find(3, 14, true)->free_threaded);
}
