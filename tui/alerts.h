/* What the user should know whichever view is open: leaks, a blocked loop, and doubts. */
#pragma once

#include "tui/pen.h"

#define ALERTS_MAX 80

struct screen;

struct alert {
    enum style style;
    /* The line that it is about, or 0. */
    uint32_t line_id;
    char text[400];
};

struct alerts {
    /* The most pressing first. */
    struct alert items[ALERTS_MAX];
    size_t count;
    /* The event log has something, at any time of the run; and a hang in view has not ended. */
    bool has_events, is_hung;
    /* The rows that they have needed so far, which they keep so that the page does not jump. */
    int rows;
    struct area area;
    /* How much the program has written, and since when. */
    uint64_t written;
    int64_t written_ns;
};

void alerts_refresh(struct screen *screen);
/* Takes its rows from `area`. */
void alerts_draw(struct screen *screen, struct area *area);
/* The line named at a point of the screen, or 0. */
uint32_t alerts_line_at(const struct alerts *alerts, int y, int x);
