#include "base/calendar.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/span.h"

#define MINUTE_NS (60 * NS_PER_S)
#define DAY_S 86400
#define MAX_SECONDS 1e9
/* Beyond this year, nanoseconds would not fit. */
#define LAST_YEAR 2200

/* What a user typed. */
struct moment {
    enum {
        MOMENT_OFFSET,
        MOMENT_TIME_OF_DAY,
        MOMENT_DATE,
    } kind;
    int64_t offset_ns;
    struct tm fields;
    bool has_zone;
    /* The local zone's name says that it is not winter time, or not summer time. */
    bool excludes[2];
    /* A time stands for its whole second or minute. */
    int64_t unit_ns;
};

/* The times that a moment can mean within some bounds. */
struct meanings {
    size_t count;
    int64_t first_ns, last_ns;
};

struct calendar_text calendar_format(int64_t time_ns, enum calendar_style style)
{
    struct calendar_text out = {""};
    struct tm local;
    if (!localtime_r(&(time_t){time_ns / NS_PER_S}, &local))
        return out;
    strftime(out.text, sizeof out.text,
             style == CALENDAR_TIME    ? "%T"
             : style == CALENDAR_SHORT ? "%b %d %T"
             : style == CALENDAR_FULL  ? "%F %T"
                                       : "%F %T %Z",
             &local);
    return out;
}

double calendar_seconds(int64_t time_ns)
{
    int64_t milliseconds = time_ns / NS_PER_MS;
    return (double)milliseconds / 1000;
}

struct calendar_text calendar_format_span(struct calendar_span span)
{
    struct calendar_text from = calendar_format(span.from_ns, CALENDAR_FULL), out;
    struct calendar_text to = calendar_format(span.to_ns, CALENDAR_ZONED);
    size_t date = strcspn(from.text, " ") + 1;
    snprintf(out.text, sizeof out.text, "%.30s to %.50s", from.text,
             to.text + (strncmp(from.text, to.text, date) == 0 ? date : 0));
    return out;
}

static bool is_blank(const char *text)
{
    return !text[strspn(text, " ")];
}

static bool parse_offset(const char *text, struct moment *moment)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};
    char *rest;
    double number = strtod(text, &rest);
    rest += strspn(rest, " ");
    for (size_t i = 0; isdigit((uint8_t)*text) && i < COUNT_OF(units); i++) {
        size_t size = strlen(units[i].name);
        if (strncmp(rest, units[i].name, size) == 0 && is_blank(rest + size) &&
            number * units[i].seconds < MAX_SECONDS) {
            *moment = (struct moment){.offset_ns =
                                          number_from_double(number * units[i].seconds * NS_PER_S),
                                      .unit_ns = NS_PER_S};
            return true;
        }
    }
    return false;
}

/* Logs write fractions of a second after a point or a comma. */
static bool parse_clock(const char *text, struct moment *moment)
{
    const char *rest = strptime(text, "%F", &moment->fields), *more;
    moment->kind = rest ? MOMENT_DATE : MOMENT_TIME_OF_DAY;
    /* As the list of events and syslog write it. */
    if (!rest && !(rest = strptime(text, "%b %d", &moment->fields)))
        moment->fields = (struct tm){0};
    rest = strptime(rest ? rest + (*rest == 'T') : text, " %H:%M", &moment->fields);
    if (!rest)
        return false;
    moment->unit_ns = MINUTE_NS;
    if ((more = strptime(rest, ":%S", &moment->fields))) {
        moment->unit_ns = NS_PER_S;
        rest = more + (*more == '.' || *more == ',' ? 1 + strspn(more + 1, "0123456789") : 0);
    }
    moment->has_zone = (more = strptime(rest, " UTC", &moment->fields)) ||
                       (more = strptime(rest, " %z", &moment->fields));
    tzset();
    for (int is_summer = 0; is_summer <= 1 && !moment->has_zone && *rest == ' '; is_summer++) {
        size_t size = strlen(tzname[is_summer]);
        if (strncmp(rest + 1, tzname[is_summer], size) == 0 && is_blank(rest + 1 + size)) {
            moment->excludes[!is_summer] = true;
            rest = "";
        }
    }
    return is_blank(moment->has_zone ? more : rest) && moment->fields.tm_year + 1900 < LAST_YEAR &&
           moment->fields.tm_year >= 0;
}

static void add_meaning(struct meanings *meanings, int64_t time_ns, struct calendar_span bounds)
{
    if (time_ns < bounds.from_ns || time_ns > bounds.to_ns ||
        (meanings->count && (time_ns == meanings->first_ns || time_ns == meanings->last_ns)))
        return;
    meanings->first_ns = meanings->count ? number_min(meanings->first_ns, time_ns) : time_ns;
    meanings->last_ns = meanings->count++ ? number_max(meanings->last_ns, time_ns) : time_ns;
}

/* When the clocks go back, an hour's times come twice; when they go forward, never. */
static void add_on_day(struct meanings *meanings, const struct moment *moment, struct tm day,
                       struct calendar_span bounds)
{
    const struct tm *typed = &moment->fields;
    for (int is_summer = 0; is_summer <= 1; is_summer++) {
        struct tm fields = {.tm_year = day.tm_year,
                            .tm_mon = day.tm_mon,
                            .tm_mday = day.tm_mday,
                            .tm_hour = typed->tm_hour,
                            .tm_min = typed->tm_min,
                            .tm_sec = typed->tm_sec,
                            .tm_isdst = is_summer};
        time_t time = moment->has_zone ? timegm(&fields) - typed->tm_gmtoff : mktime(&fields);
        if (!moment->excludes[is_summer] && fields.tm_mday == day.tm_mday &&
            fields.tm_hour == typed->tm_hour && fields.tm_min == typed->tm_min)
            add_meaning(meanings, time * NS_PER_S, bounds);
    }
}

static struct meanings find_meanings(const struct moment *moment, int64_t start_ns,
                                     struct calendar_span bounds)
{
    struct meanings meanings = {0};
    if (moment->kind == MOMENT_OFFSET)
        add_meaning(&meanings, start_ns + moment->offset_ns, bounds);
    if (moment->kind == MOMENT_DATE)
        add_on_day(&meanings, moment, moment->fields, bounds);
    /* No time zone is over a day from UTC. */
    for (time_t time = bounds.from_ns / NS_PER_S - DAY_S;
         moment->kind == MOMENT_TIME_OF_DAY && time <= bounds.to_ns / NS_PER_S + 2L * DAY_S;
         time += DAY_S) {
        struct tm day;
        if (gmtime_r(&time, &day) &&
            (!moment->fields.tm_mday ||
             (day.tm_mday == moment->fields.tm_mday && day.tm_mon == moment->fields.tm_mon)))
            add_on_day(&meanings, moment, day, bounds);
    }
    return meanings;
}

struct search {
    struct calendar_span whole;
    const char *noun;
    struct error *error;
};

static bool refuse(const struct search *search, const char *text, const char *problem,
                   const char *advice)
{
    return error_set(search->error, "%s %s the %s, which covers %s (%.0f s)%s", text, problem,
                     search->noun, calendar_format_span(search->whole).text,
                     (double)(search->whole.to_ns - search->whole.from_ns) / NS_PER_S, advice);
}

/* A start may lie in the unit in which the whole begins, and an end in that in which it ends. An
 * end is the first time after `after_ns` that fits, unless that is 0. */
static bool find_time(const struct search *search, const char *text, bool is_end, int64_t after_ns,
                      int64_t *time_ns)
{
    struct calendar_span whole = search->whole;
    struct moment moment = {0};
    text += strspn(text, " ");
    if (!parse_offset(text, &moment) && !parse_clock(text, &moment))
        return error_set(search->error,
                         "bad time '%s'; give seconds from the start, a time of day such as 03:12, "
                         "or a date and time such as 2026-12-31T03:12:30",
                         text);
    struct calendar_span bounds = {whole.from_ns - moment.unit_ns + 1, whole.to_ns - 1};
    if (is_end)
        bounds = (struct calendar_span){whole.from_ns + 1, whole.to_ns + moment.unit_ns - 1};
    struct meanings meanings = find_meanings(&moment, whole.from_ns, bounds);
    if (!meanings.count)
        return refuse(search, text, "is outside", "");
    if (after_ns) {
        bounds.from_ns = after_ns + 1;
        meanings = find_meanings(&moment, whole.from_ns, bounds);
        if (!meanings.count)
            return refuse(search, text, "is not after the start that was given, in", "");
    } else if (meanings.count > 1) {
        return refuse(search, text, "comes more than once in",
                      moment.kind == MOMENT_DATE ? "; add the zone, as in +01:00"
                                                 : "; add the date, as in 2026-12-31T03:12");
    }
    *time_ns = number_within(meanings.first_ns, whole.from_ns, whole.to_ns);
    return true;
}

bool calendar_find_part(struct calendar_span whole, const char *noun, const char *from,
                        const char *to, struct calendar_span *part, struct error *error)
{
    struct search search = {whole, noun, error};
    *part = whole;
    return (!from || find_time(&search, from, false, 0, &part->from_ns)) &&
           (!to || find_time(&search, to, true, from ? part->from_ns : 0, &part->to_ns));
}
