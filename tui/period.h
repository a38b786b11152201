/* Which stretch of the run the screen looks at. */
#pragma once

#include "base/calendar.h"
#include "profile/query/query.h"
#include "tui/catalog.h"

struct period {
    /* What is shown when live: never WINDOW_RANGE. */
    enum window window;
    /* The screen stands still on this range, while collection goes on. */
    bool held;
    int64_t from_ns, to_ns;
    /* The range was stepped to, not paused on. */
    bool past;
    /* The user chose its length, which steps then keep. */
    bool keeps_length;
};

void period_apply(const struct period *period, struct query *query);
/* These three also go back to the present. */
void period_show(struct period *period, enum window window);
void period_next_window(struct period *period, const struct run *run);
void period_resume(struct period *period);

void period_pause(struct period *period, const struct basis *shown);
/* False when there is nothing further that way. Stepping up to the present resumes. */
bool period_step(struct period *period, const struct run *run, bool back);

void period_go_to(struct period *period, const struct run *run, int64_t from_ns, int64_t to_ns);
/* From a time, which stands for the minute or the ten seconds after it, or from "A to B". */
bool period_find(const struct run *run, const char *typed, int64_t *from_ns, int64_t *to_ns,
                 struct error *error);

/* As "last 10 s" or "03:12:20 to 03:12:30". */
struct label period_label(const struct period *period, const struct run *run,
                          const struct basis *shown);
/* Always of the second kind. */
struct label period_range(const struct run *run, const struct basis *shown);
/* A moment of the run, on the calendar if the profile has one. */
struct label period_time(const struct run *run, int64_t time_ns, enum calendar_style style);
/* A length, as "02:14" or "1:02:14". */
struct label period_clock(int64_t ns);
