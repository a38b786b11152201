/* Dates and times of day in the local time zone. All times are nanoseconds since 1970. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct calendar_text {
    char text[96];
};

enum calendar_style {
    /* "03:12:04"; "Dec 31 03:12:04"; "2026-12-31 03:12:04"; and that with the zone's name. */
    CALENDAR_TIME,
    CALENDAR_SHORT,
    CALENDAR_FULL,
    CALENDAR_ZONED,
};

struct calendar_text calendar_format(int64_t time_ns, enum calendar_style style);

/* To the millisecond, which a double holds exactly enough to give it back. */
double calendar_seconds(int64_t time_ns);

struct calendar_span {
    int64_t from_ns, to_ns;
};

/* As "2026-12-31 03:12:04 to 03:13:00 UTC". */
struct calendar_text calendar_format_span(struct calendar_span span);

/* Finds a part of `whole` from what a user typed: seconds from its start, a time of day, or a date
 * and a time. Either text may be NULL, for that end of `whole`. A message calls `whole` by `noun`,
 * and gives its span. */
bool calendar_find_part(struct calendar_span whole, const char *noun, const char *from,
                        const char *to, struct calendar_span *part, struct error *error);
