/* A view is a table of operations; a page is one view open, as a tab or as a drill-down. */
#pragma once

#include "tui/catalog.h"
#include "tui/list.h"
#include "tui/sheet.h"
#include "tui/steady.h"

struct page {
    const struct view *view;
    struct list list;
    struct sheet sheet;
    struct steady steady;
    /* What the page is about, and its name in the breadcrumb. */
    struct place place;
    uint32_t line_id;
    struct label crumb;
    /* The view's own: `state_size` bytes, zero at first. */
    void *state;
};

/* What a view is and can do. The rest of the screen goes by these, never by which view it is. */
enum view_flag {
    /* Its rows are in the order that the sort keys choose. */
    VIEW_SORTED = 1 << 0,
    /* Its rows start with their share of the page's subject. */
    VIEW_SHARES = 1 << 1,
    /* It has a line's usual columns in place of `columns`, even those that are not measured. */
    VIEW_USUAL_COLUMNS = 1 << 2,
    /* It is about one line, which names the page and is selected until the user picks a row. */
    VIEW_OF_ONE_LINE = 1 << 3,
    /* Its rows are callers and callees, so their functions are named even on a narrow screen. */
    VIEW_OF_CALLS = 1 << 4,
    /* It lists a file: its tab opens at the selected line, and only a row's text is searched. */
    VIEW_OF_SOURCE = 1 << 5,
    /* Alerts and messages send the user to the first tab that has one of these. */
    VIEW_OF_MEMORY = 1 << 6,
    VIEW_OF_TASKS = 1 << 7,
    VIEW_OF_OUTPUT = 1 << 8,
    /* Its figures are those of one moment, such as when the RSS was highest, in its one column. */
    VIEW_OF_PEAK = 1 << 9,
    /* Its lines' times can include all that they call. */
    VIEW_WITH_CALLEES = 1 << 10,
    /* It takes no notice of the window. */
    VIEW_OF_WHOLE_RUN = 1 << 11,
};

/* A hint whose key is that of the tab with VIEW_OF_SOURCE. */
#define HINT_SOURCE "# source\t"

struct view {
    const char *title;
    /* For the footer: "key action" pairs, each ended by a tab. */
    const char *hints;
    size_t state_size;
    /* Its columns, from left to right, up to COLUMN_COUNT; or NULL. */
    const enum column_id *columns;
    /* What its rows are: lines, unless it says otherwise. */
    enum table_kind rows;
    /* Bits of enum view_flag. */
    unsigned flags;

    /* Queries the profile and fills the list, which is empty. */
    void (*refresh)(struct screen *screen, struct page *page);
    void (*draw)(struct screen *screen, struct page *page, struct area area);
    /* The rest may be NULL. These two come before the usual handling, which true prevents. */
    bool (*request)(struct screen *screen, struct page *page, enum request request);
    bool (*click)(struct screen *screen, struct page *page, int y, int x);
    /* In place of items_search_list. */
    bool (*search)(struct screen *screen, struct page *page, int offset);
    void (*close)(struct page *page);
};

static inline bool page_is(const struct page *page, enum view_flag flag)
{
    return page->view->flags & flag;
}
