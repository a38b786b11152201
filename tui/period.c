#include "tui/period.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#define MINUTE_NS (60 * NS_PER_S)

void period_apply(const struct period *period, struct query *query)
{
    query->window = period->held ? WINDOW_RANGE : period->window;
    query->from_ns = period->from_ns;
    query->to_ns = period->to_ns;
}

void period_show(struct period *period, enum window window)
{
    *period = (struct period){.window = window};
}

void period_next_window(struct period *period, const struct run *run)
{
    if (period->window == WINDOW_WHOLE_RUN)
        period_show(period, WINDOW_RECENT);
    else if (period->window == WINDOW_RECENT && run->mark_ns != 0)
        period_show(period, WINDOW_SINCE_MARK);
    else
        period_show(period, WINDOW_WHOLE_RUN);
}

void period_resume(struct period *period)
{
    period_show(period, period->window);
}

void period_pause(struct period *period, const struct basis *shown)
{
    period->held = true;
    period->from_ns = shown->from_ns;
    period->to_ns = shown->to_ns;
}

/* Shorter in a short run, and longer far back, where the history is coarser. */
static int64_t span_ending(const struct period *period, const struct run *run, int64_t to_ns)
{
    if (period->keeps_length)
        return period->to_ns - period->from_ns;
    int64_t near = MAX(NS_PER_S, MIN(WINDOW_RECENT_NS, (run->now_ns - run->start_ns) / 3));
    return MAX(near, (run->now_ns - to_ns) / 4);
}

bool period_step(struct period *period, const struct run *run, bool back)
{
    bool at_start = period->past && period->from_ns <= run->start_ns;
    if (back ? at_start || run->now_ns - run->start_ns <= NS_PER_S : !period->held)
        return false;
    int64_t to_ns = period->held ? period->to_ns : run->now_ns;
    to_ns += span_ending(period, run, to_ns) / (back ? -2 : 2);
    if (to_ns >= run->now_ns) {
        period_resume(period);
        return true;
    }
    int64_t span_ns = span_ending(period, run, to_ns);
    period->held = period->past = true;
    period->from_ns = MAX(run->start_ns, to_ns - span_ns);
    period->to_ns = period->from_ns + span_ns;
    return true;
}

void period_go_to(struct period *period, const struct run *run, int64_t from_ns, int64_t to_ns)
{
    period->held = period->past = period->keeps_length = true;
    period->to_ns = MIN(to_ns, run->now_ns);
    period->from_ns =
        MAX(MIN(from_ns, period->to_ns - NS_PER_S), run->baseline_ns ?: run->start_ns);
}

bool period_find(const struct run *run, const char *typed, int64_t *from_ns, int64_t *to_ns,
                 struct error *error)
{
    int64_t offset_ns = run->calendar_offset_ns;
    char *from = alloc_text(span_of(typed)), *to = strstr(from, " to ");
    if (to) {
        *to = '\0';
        to += strlen(" to ");
    }
    struct calendar_span part;
    bool found = calendar_find_part(
        (struct calendar_span){run->start_ns + offset_ns, run->now_ns + offset_ns}, "run", from, to,
        &part, error);
    const char *colon = strchr(from, ':');
    bool is_minute = colon && colon[1 + strspn(colon + 1, "0123456789")] != ':';
    *from_ns = part.from_ns - offset_ns;
    *to_ns = to ? part.to_ns - offset_ns : *from_ns + (is_minute ? MINUTE_NS : WINDOW_RECENT_NS);
    free(from);
    return found;
}

struct label period_time(const struct run *run, int64_t time_ns, enum calendar_style style)
{
    struct label label = period_clock(time_ns - run->start_ns);
    if (run->calendar_offset_ns)
        snprintf(label.text, sizeof label.text, "%s",
                 calendar_format(time_ns + run->calendar_offset_ns, style).text);
    return label;
}

struct label period_clock(int64_t ns)
{
    struct label label;
    long seconds = MAX(0, ns) / NS_PER_S, minutes = seconds / 60;
    if (minutes < 60)
        snprintf(label.text, sizeof label.text, "%02ld:%02ld", minutes, seconds % 60);
    else
        snprintf(label.text, sizeof label.text, "%ld:%02ld:%02ld", minutes / 60, minutes % 60,
                 seconds % 60);
    return label;
}

struct label period_range(const struct run *run, const struct basis *shown)
{
    struct label label;
    snprintf(label.text, sizeof label.text, "%.20s to %.20s",
             period_time(run, shown->from_ns, CALENDAR_TIME).text,
             period_time(run, shown->to_ns, CALENDAR_TIME).text);
    return label;
}

struct label period_label(const struct period *period, const struct run *run,
                          const struct basis *shown)
{
    struct label label = {"whole run"};
    if (period->past)
        label = period_range(run, shown);
    else if (period->window == WINDOW_RECENT)
        snprintf(label.text, sizeof label.text, "last %d s", (int)(WINDOW_RECENT_NS / NS_PER_S));
    else if (period->window == WINDOW_SINCE_MARK)
        snprintf(label.text, sizeof label.text, "since mark at %.20s",
                 period_time(run, run->mark_ns, CALENDAR_TIME).text);
    return label;
}
