#include "wire/codec.h"

#include <criterion/criterion.h>

/* As first released: n for a number, s for a span. Records may only grow beyond these. */
static const char *const version_1[] = {
    [RECORD_HELLO] = "nnns",
    [RECORD_STRING] = "ns",
    [RECORD_FRAME] = "nnnnnnns",
    [RECORD_STACK] = "nnn",
    [RECORD_PROCESS] = "nnnnnnsssssn",
    [RECORD_THREAD] = "nnnns",
    [RECORD_DELTA] = "nnns",
    [RECORD_STATUS] = "nnnnnnnnnnnns",
    [RECORD_NOTICE] = "nns",
    [RECORD_EXIT] = "nn",
    [RECORD_TASKS] = "nns",
    [RECORD_LOOP_BLOCK] = "nnnnnnnn",
    [RECORD_MODULE] = "nnnnnns",
    [RECORD_NATIVE_SAMPLE] = "nnnnsss",
    [RECORD_STOP] = "",
    [RECORD_SOURCE] = "nns",
    [RECORD_OUTPUT] = "ns",
    [RECORD_RUN] = "nnnns",
    [RECORD_PEAKS] = "nss",
    [RECORD_CONTROL] = "nnns",
    [RECORD_GPU] = "nnnnnnnns",
};

/* Each field holds its place in the record: a number as its value, a span as its one byte. */
static size_t spell(uint8_t *bytes, uint8_t type)
{
    size_t size = 2;
    for (uint8_t place = 1; version_1[type][place - 1]; place++) {
        if (version_1[type][place - 1] == 's')
            bytes[size++] = 1;
        bytes[size++] = place;
    }
    bytes[0] = (uint8_t)(size - 1);
    bytes[1] = type;
    return size;
}

Test(record_fields, keep_their_order_and_kinds_on_the_wire)
{
    for (size_t type = RECORD_HELLO; type < COUNT_OF(version_1); type++) {
        uint8_t given[64], written[64];
        size_t size = spell(given, (uint8_t)type);
        struct span input = {given, size};
        struct record record;
        cr_assert_eq(wire_read(&input, &record), WIRE_OK, "type %zu", type);
        const char *member = (const char *)&record.hello;
        for (size_t place = 1; version_1[type][place - 1]; place++) {
            bool is_span = version_1[type][place - 1] == 's';
            uint64_t value =
                is_span ? ((const struct span *)member)->data[0] : *(const uint64_t *)member;
            cr_expect_eq(value, place, "type %zu, field %zu", type, place);
            member += is_span ? sizeof(struct span) : sizeof(uint64_t);
        }
        cr_assert_geq((size_t)(wire_write(written, &record) - written), size);
        cr_expect_arr_eq(written + 1, given + 1, size - 1, "type %zu", type);
    }
}
