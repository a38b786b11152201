#include <criterion/criterion.h>

#include "tests/unit/actor.h"
#include "wire/codec.h"

#define BYTES(text) ((struct span){(const uint8_t *)(text), sizeof(text) - 1})

Test(varint, round_trips_at_every_length)
{
    for (int bits = 0; bits < 64; bits++) {
        for (uint64_t less = 0; less < 2; less++) {
            uint64_t value = (UINT64_C(2) << bits) - less, read;
            uint8_t bytes[VARINT_MAX_SIZE];
            struct span input = {bytes, (size_t)(varint_write(bytes, value) - bytes)};
            cr_assert_eq(input.size, varint_size(value));
            cr_assert(varint_read(&input, &read) && read == value && input.size == 0);
        }
    }
}

Test(varint, refuses_what_is_cut_or_too_long)
{
    uint64_t value;
    struct span cut = BYTES("\x80"), overlong = BYTES("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02");
    cr_expect(!varint_read(&cut, &value) && cut.size == 1);
    cr_expect_not(varint_read(&overlong, &value));
}

Test(wire, a_record_has_the_documented_bytes_and_needs_them_all)
{
    struct record record = {RECORD_STRING, .string = {300, span_of("hi")}}, read;
    uint8_t bytes[16];
    struct span whole = {bytes, (size_t)(wire_write(bytes, &record) - bytes)};
    cr_assert(span_equal(whole, BYTES("\x06\x02\xac\x02\x02hi")));
    cr_assert_eq(whole.size, wire_size(&record));
    for (size_t size = 0; size < whole.size; size++)
        cr_expect_eq(wire_read(&(struct span){bytes, size}, &read), WIRE_INCOMPLETE);
    cr_assert_eq(wire_read(&whole, &read), WIRE_OK);
    cr_expect(read.string.id == 300 && span_equal(read.string.text, span_of("hi")));
}

Test(wire, other_versions_may_have_fewer_fields_more_fields_and_new_types)
{
    struct span input = BYTES("\x02\x04\x07"
                              "\x05\x04\x01\x02\x03\x09"
                              "\x03\x63\xff\xff");
    struct record read;
    cr_expect(wire_read(&input, &read) == WIRE_OK && read.stack.id == 7 && read.stack.frame == 0);
    cr_expect(wire_read(&input, &read) == WIRE_OK && read.stack.frame == 3);
    cr_expect(wire_read(&input, &read) == WIRE_OK && read.type == 99 && input.size == 0);
}

Test(delta, entries_round_trip_and_later_metrics_are_skipped)
{
    struct delta_entry entry = {5, 6, {[METRIC_PYTHON] = INT64_MAX, [METRIC_LIVE] = -3}}, read;
    uint8_t bytes[DELTA_ENTRY_MAX_SIZE];
    struct span input = {bytes, (size_t)(delta_write(bytes, &entry) - bytes)};
    cr_assert(delta_read(&input, &read));
    cr_expect_arr_eq(&read, &entry, sizeof entry);

    input = BYTES("\x01\x02\x81\x80\x80\x80\x80\x80\x80\x01\x08\x7f");
    cr_expect(delta_read(&input, &read) && input.size == 0 && read.values[METRIC_PYTHON] == 4);
}

#define PREAMBLE "\x89pytop\n\x01"
#define HELLO PREAMBLE "\x02\x01\x01"
#define PROCESS HELLO "\x02\x05\x01"

static void expect_refusal(struct span bytes, const char *cause)
{
    struct profile *profile = profile_new(NULL);
    struct feed *feed = feed_new(profile, NULL, NULL);
    struct error error = {""}, again = {""};
    cr_expect_not(feed_bytes(feed, bytes, &error), "accepted, not: %s", cause);
    cr_expect(strstr(error.message, cause), "'%s' lacks '%s'", error.message, cause);
    cr_expect_not(feed_bytes(feed, BYTES("\x01\x63"), &again));
    cr_expect_str_eq(again.message, error.message);
    feed_free(feed);
    profile_free(profile);
}

Test(feed, refuses_bad_streams_with_the_cause)
{
    expect_refusal(BYTES("G"), "not a pytop stream");
    expect_refusal(BYTES("\x89pytop\n\x02"), "newer version");
    expect_refusal(BYTES(PREAMBLE "\x02\x02\x01"), "does not start with a HELLO");
    expect_refusal(BYTES(HELLO "\x02\x01\x01"), "second HELLO");
    expect_refusal(BYTES(HELLO HELLO), "joined end to end");
    expect_refusal(BYTES(HELLO "\x81\x80\x80\x04"), "over the limit of 8 MB");
    expect_refusal(BYTES(HELLO "\x03\x02\x01\x09"), "cannot be read");
    expect_refusal(BYTES(HELLO "\x05\x02\x81\x80\x80\x02"), "string id 4194305");
    expect_refusal(BYTES(HELLO "\x04\x03\x01\x00\x05"), "string 5 is used before");
    expect_refusal(BYTES(HELLO "\x04\x04\x01\x01\x01"), "stack 1 is used before");
    expect_refusal(BYTES(HELLO "\x02\x07\x03"), "process 3 is used before");
    expect_refusal(BYTES(PROCESS "\x08\x07\x01\x00\x00\x03\x09\x00\x00"), "stack 9 is used before");
    expect_refusal(BYTES(PROCESS "\x09\x07\x01\x00\x00\x04\x00\x00\x01\x01"), "negative");
    expect_refusal(BYTES(PROCESS "\x07\x07\x01\x00\x00\x02\x00\x00"), "entries cannot be read");
    expect_refusal(BYTES(PROCESS "\x0b\x0a\x01\xff\xff\xff\xff\xff\xff\xff\xff\x7f"),
                   "time is over");
    expect_refusal(BYTES(PREAMBLE "\x02\x01\x03\x02\x05\x01"), "a viewer may not");
}

static bool note_type(void *types, struct feed *feed, const struct record *record,
                      struct error *error)
{
    (void)feed;
    (void)error;
    buffer_append(types, (struct span){&(uint8_t){(uint8_t)record->type}, 1});
    return true;
}

Test(feed, takes_a_byte_at_a_time_and_hands_on_what_is_not_the_profiles)
{
    struct span bytes = BYTES(PROCESS "\x02\x02\x01"
                                      "\x02\x0d\x01"
                                      "\x01\x63"
                                      "\x02\x0a\x01");
    struct buffer types = {0};
    struct profile *profile = profile_new(NULL);
    struct feed *feed = feed_new(profile, note_type, &types);
    struct error error;
    for (size_t i = 0; i < bytes.size; i++)
        cr_assert(feed_bytes(feed, (struct span){bytes.data + i, 1}, &error), "%s", error.message);
    cr_expect(span_equal(buffer_span(&types), BYTES("\x01\x05\x0d\x63\x0a")));
    cr_expect(profile_run(profile).finished);
    feed_free(feed);
    profile_free(profile);
    buffer_free(&types);
}
