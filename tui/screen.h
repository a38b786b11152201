/* The state of the screen, and the way from page to page. */
#pragma once

#include "capture/session.h"
#include "profile/query/diff.h"
#include "profile/query/summary.h"
#include "tui/alerts.h"
#include "tui/period.h"
#include "tui/prompt.h"
#include "tui/tui.h"
#include "tui/view.h"

/* Their keys are the digits. */
#define TABS_MAX 9

/* What differs between the screen of a run and that of a comparison. */
struct layout {
    const struct view *tabs[TABS_MAX];
    /* What Enter on a line opens, and what some keys do. A comparison has only `help`. */
    const struct view *detail, *peak, *dump, *events, *change, *help;
    /* Takes its rows from `area`. */
    void (*draw_header)(struct screen *screen, struct area *area);
};

struct screen {
    const struct layout *layout;
    const struct tui_options *options;
    struct terminal *terminal;
    struct theme theme;
    /* NULL for a profile from a file. */
    struct session *session;
    struct profile *profile;
    /* With a comparison, `profile` is its newer side. */
    const struct diff *diff;
    enum diff_measure measure;
    struct catalog catalog, catalog_before;

    struct period period;
    struct query query;
    enum column_id sort;
    /* Until the user chooses an order, lines that hold much of the memory come first. */
    bool sort_chosen;
    bool inverted, reduced;
    enum time_unit unit;
    /* For the views that have VIEW_WITH_CALLEES. */
    bool with_callees;
    struct label filter, search;

    /* As of the last refresh. */
    enum session_state state;
    /* How old the figures are, if the collector has fallen silent; else 0. */
    int64_t silence_ns;
    struct run run;
    struct summary summary;
    /* The same for the whole run, while its time line is shown. */
    struct summary timeline;
    /* See resident_time_to_limit. */
    int64_t limit_in_ns;
    /* See gpu_use_idlest_line. */
    uint32_t gpu_idlest_line;
    struct alerts alerts;
    /* Filled by the page in front, if it needs them. They are shared as they can take 30 MB. */
    struct table lines;
    /* When the screen opened; 0 once it has turned out to have come late. */
    int64_t opened_ns;
    /* How much of the program's output the user has had in view. */
    uint64_t output_seen;

    struct page *tabs[TABS_MAX];
    size_t tab, tab_count;
    /* The drill-downs that are open on top of the tab. */
    ARRAY(struct page *) trail;
    /* As last drawn. */
    struct area area, tab_areas[TABS_MAX];

    struct prompt prompt;
    /* Stands in the footer until the next key. */
    struct error message;
    enum style message_style;
    bool leaving;
    enum tui_exit exit;
};

/* Completes a screen that has the members up to `diff`. */
void screen_start(struct screen *screen);
void screen_free(struct screen *screen);

/* Asks the profile again, for the header and the page in front. */
void screen_refresh(struct screen *screen);
void screen_draw(struct screen *screen);

struct page *screen_page(const struct screen *screen);
/* The selected line; in a drill-down its own, until the user picks another. */
struct place screen_place(const struct screen *screen);
void screen_show_tab(struct screen *screen, size_t tab);
/* The key of the first tab with that flag, as '8'; 0 when there is none. */
char screen_tab_key(const struct screen *screen, enum view_flag flag);
/* Its title; NULL when there is none. */
const char *screen_tab_title(const struct screen *screen, enum view_flag flag);
/* Does nothing when no tab has that key. */
void screen_show_tab_of_key(struct screen *screen, int key);
/* Opens a drill-down about `subject`, which may be NULL. */
void screen_push(struct screen *screen, const struct view *view, const struct item *subject);
void screen_pop(struct screen *screen);

/* What is on the screen stays there. */
void screen_pause(struct screen *screen);

/* Holds the screen on that stretch of the past. */
void screen_go_to(struct screen *screen, int64_t from_ns, int64_t to_ns);

/* Fills `lines`, in no order, with or without their callees. */
void screen_query_lines(struct screen *screen);

/* RES MB where that says more of what is in view than NET MB does; else NET MB. */
enum column_id screen_memory_column(const struct screen *screen);

/* Shows only one process, or one of its threads, in every view; 0 for all. */
void screen_narrow(struct screen *screen, uint32_t process, uint32_t thread);
/* The same for a label. */
void screen_narrow_to_label(struct screen *screen, uint32_t label_id);
/* The rows have changed in kind, so the columns are laid out afresh. */
void screen_reset_columns(struct screen *screen);

void screen_say(struct screen *screen, enum style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void screen_leave(struct screen *screen, enum tui_exit exit);
