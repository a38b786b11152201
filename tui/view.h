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

struct view {
    const char *title;
    /* For the footer: "key action" pairs, each ended by a tab. */
    const char *hints;
    size_t state_size;
    /* Its columns, from left to right, up to COLUMN_COUNT; or NULL. */
    const enum column_id *columns;
    /* Its rows are in the order that the sort keys choose. */
    bool sorted;
    /* Its rows start with their share of the page's subject. */
    bool shares;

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

extern const struct view lines_view, source_view, functions_view, flame_view, memory_view,
    processes_view, tasks_view, output_view, detail_view, help_view, diff_functions_view,
    diff_lines_view;
