/* The top of a drill-down: the line itself, its figures in words, and its history. */
#pragma once

#include "profile/query/detail.h"
#include "profile/query/leak_stories.h"
#include "profile/query/tasks.h"
#include "tui/screen.h"

/* Empty when zeroed. */
struct detail_facts {
    struct detail detail;
    struct leak_story leak, gpu_leak;
    /* How it has held an event loop; `count` is 0 if it has not. */
    struct loop_block block;
    /* The charts that have had something to show for this line, which keep their places. */
    unsigned charts;
};

void detail_facts_refresh(struct detail_facts *facts, struct screen *screen, uint32_t line_id);
void detail_facts_free(struct detail_facts *facts);

/* Takes its rows from `area`. */
void detail_facts_draw(struct screen *screen, const struct detail_facts *facts, struct area *area);
/* The figures and the history alone, in all of `area`. */
void detail_facts_draw_brief(struct screen *screen, const struct detail_facts *facts,
                             struct area area);
/* A leak's rate and what that rests on, in one row. */
void detail_facts_draw_leak(struct pen *pen, const struct leak_story *story);
