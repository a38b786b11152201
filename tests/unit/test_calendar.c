#include <criterion/criterion.h>
#include <stdlib.h>

#include "base/calendar.h"
#include "base/clock.h"

/* 2026-10-24 22:00:30 UTC: half a minute past midnight in Berlin, whose clocks go back at 03:00. */
#define START_S INT64_C(1792879230)
#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"

static struct error error;

static struct calendar_span hours(int count)
{
    setenv("TZ", BERLIN, 1);
    tzset();
    return (struct calendar_span){START_S * NS_PER_S, (START_S + count * 3600L) * NS_PER_S};
}

/* Seconds from the start, or -1 with `error` set. */
static int64_t from_s(int length_h, const char *text)
{
    struct calendar_span part;
    return calendar_find_part(hours(length_h), "run", text, NULL, &part, &error)
               ? part.from_ns / NS_PER_S - START_S
               : -1;
}

static int64_t to_s(int length_h, const char *from, const char *to)
{
    struct calendar_span part;
    return calendar_find_part(hours(length_h), "run", from, to, &part, &error)
               ? part.to_ns / NS_PER_S - START_S
               : -1;
}

Test(calendar, takes_times_as_people_and_logs_write_them)
{
    const char *const one_am[] = {"3570",
                                  "3570.4 s",
                                  "59.5m",
                                  "01:00",
                                  " 1:00 ",
                                  "01:00:00",
                                  "2026-10-25 01:00",
                                  "2026-10-25T01:00:00,123",
                                  "2026-10-24T23:00:00.5Z",
                                  "2026-10-24 23:00 UTC",
                                  "2026-10-25 01:00:00 CEST",
                                  "2026-10-24T19:00-04:00",
                                  "23:00Z",
                                  "Oct 25 01:00:00"};
    for (size_t i = 0; i < sizeof one_am / sizeof *one_am; i++)
        cr_expect_eq(from_s(8, one_am[i]), 3570, "%s: %s", one_am[i], error.message);
}

Test(calendar, names_what_it_cannot_read)
{
    const char *const bad[] = {"-5",    "nan",      "1e99",       "noon",
                               "25:00", "01:00 pm", "2026-10-25", "5x"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        cr_expect_eq(from_s(8, bad[i]), -1, "%s", bad[i]);
        cr_expect(strstr(error.message, "bad time"), "%s", error.message);
    }
}

Test(calendar, a_time_outside_gets_the_span)
{
    cr_expect_eq(from_s(1, "09:00"), -1);
    cr_expect_str_eq(error.message, "09:00 is outside the run, which covers 2026-10-25 00:00:30 to "
                                    "01:00:30 CEST (3600 s)");
    cr_expect_eq(from_s(1, "3600"), -1);
    cr_expect_eq(to_s(1, NULL, "3602"), -1);
    cr_expect_eq(to_s(1, "20", "10"), -1);
    cr_expect_eq(from_s(1, "2026-09-31 00:30"), -1);
}

Test(calendar, the_minutes_at_both_ends_count)
{
    cr_expect_eq(from_s(1, "00:00"), 0);
    cr_expect_eq(from_s(1, "00:00:00"), -1);
    cr_expect_eq(to_s(1, NULL, "01:01"), 3600);
    cr_expect_eq(to_s(1, NULL, "01:02"), -1);
}

Test(calendar, a_time_that_comes_twice_is_refused)
{
    cr_expect_eq(from_s(30, "01:00"), -1);
    cr_expect(strstr(error.message, "more than once") && strstr(error.message, "add the date"));
    cr_expect_eq(from_s(8, "2026-10-25 02:30"), -1);
    cr_expect(strstr(error.message, "add the zone"));
    cr_expect_eq(from_s(8, "2026-10-25 02:30+02:00"), 8970);
    cr_expect_eq(from_s(8, "2026-10-25 02:30 CET"), 8970 + 3600);
    cr_expect_eq(from_s(8, "03:12"), 4 * 3600 + 690);
}

Test(calendar, an_end_is_the_first_such_time_after_the_start)
{
    cr_expect_eq(to_s(30, "2026-10-26 01:00", "01:01"), 26 * 3600 + 30);
    cr_expect_eq(to_s(30, "23:59", "00:01"), 25 * 3600 + 30);
}
