/* Which stretch of the run the screen looks at. */
#pragma once

#include "profile/query.h"
#include "tui/sources.h"

struct timeline {
    /* What is shown when live: never WINDOW_RANGE. */
    enum window window;
    /* The screen stands still on this range, while collection goes on. */
    bool held;
    int64_t from_ns, to_ns;
    /* The range was stepped to, not paused on. */
    bool past;
};

void timeline_apply(const struct timeline *timeline, struct query *query);
/* These three also go back to the present. */
void timeline_show(struct timeline *timeline, enum window window);
void timeline_next_window(struct timeline *timeline, const struct run *run);
void timeline_resume(struct timeline *timeline);

void timeline_pause(struct timeline *timeline, const struct basis *shown);
/* False when there is nothing further that way. Stepping up to the present resumes. */
bool timeline_step(struct timeline *timeline, const struct run *run, bool back);

/* As "last 10 s" or "0:20 to 0:30". */
struct label timeline_label(const struct timeline *timeline, const struct run *run,
                            const struct basis *shown);
/* As "02:14" or "1:02:14". */
struct label timeline_clock(int64_t ns);
