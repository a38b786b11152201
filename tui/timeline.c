#include "tui/timeline.h"

#include <stdio.h>
#include <sys/param.h>

void timeline_apply(const struct timeline *timeline, struct query *query)
{
    query->window = timeline->held ? WINDOW_RANGE : timeline->window;
    query->from_ns = timeline->from_ns;
    query->to_ns = timeline->to_ns;
}

void timeline_show(struct timeline *timeline, enum window window)
{
    *timeline = (struct timeline){.window = window};
}

void timeline_next_window(struct timeline *timeline, const struct run *run)
{
    if (timeline->window == WINDOW_WHOLE_RUN)
        timeline_show(timeline, WINDOW_RECENT);
    else if (timeline->window == WINDOW_RECENT && run->mark_ns != 0)
        timeline_show(timeline, WINDOW_SINCE_MARK);
    else
        timeline_show(timeline, WINDOW_WHOLE_RUN);
}

void timeline_resume(struct timeline *timeline)
{
    timeline_show(timeline, timeline->window);
}

void timeline_pause(struct timeline *timeline, const struct basis *shown)
{
    timeline->held = true;
    timeline->from_ns = shown->from_ns;
    timeline->to_ns = shown->to_ns;
}

/* Shorter in a short run, and longer far back, where the history is coarser. */
static int64_t span_ending(const struct run *run, int64_t to_ns)
{
    int64_t near = MAX(NS_PER_S, MIN(WINDOW_RECENT_NS, (run->now_ns - run->start_ns) / 3));
    return MAX(near, (run->now_ns - to_ns) / 4);
}

bool timeline_step(struct timeline *timeline, const struct run *run, bool back)
{
    bool at_start = timeline->past && timeline->from_ns <= run->start_ns;
    if (back ? at_start || run->now_ns - run->start_ns <= NS_PER_S : !timeline->held)
        return false;
    int64_t to_ns = timeline->held ? timeline->to_ns : run->now_ns;
    to_ns += span_ending(run, to_ns) / (back ? -2 : 2);
    if (to_ns >= run->now_ns) {
        timeline_resume(timeline);
        return true;
    }
    int64_t span_ns = span_ending(run, to_ns);
    timeline->held = timeline->past = true;
    timeline->from_ns = MAX(run->start_ns, to_ns - span_ns);
    timeline->to_ns = timeline->from_ns + span_ns;
    return true;
}

struct label timeline_clock(int64_t ns)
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

struct label timeline_label(const struct timeline *timeline, const struct run *run,
                            const struct basis *shown)
{
    struct label label = {"whole run"};
    if (timeline->past)
        snprintf(label.text, sizeof label.text, "%.20s to %.20s",
                 timeline_clock(shown->from_ns - run->start_ns).text,
                 timeline_clock(shown->to_ns - run->start_ns).text);
    else if (timeline->window == WINDOW_RECENT)
        snprintf(label.text, sizeof label.text, "last %d s", (int)(WINDOW_RECENT_NS / NS_PER_S));
    else if (timeline->window == WINDOW_SINCE_MARK)
        snprintf(label.text, sizeof label.text, "since mark at %.20s",
                 timeline_clock(run->mark_ns - run->start_ns).text);
    return label;
}
