#include "tui/views/layouts.h"

#include "tui/header.h"
#include "tui/views/diff.h"
#include "tui/views/views.h"

#define ADDRESS(name) &(name),
#define COUNT_TABS(tabs) COUNT_OF(((const struct view *[]){tabs(ADDRESS)}))

_Static_assert(COUNT_TABS(RUN_TABS) <= TABS_MAX && COUNT_TABS(DIFF_TABS) <= TABS_MAX,
               "each tab needs a digit");

const struct layout run_layout = {
    .tabs = {RUN_TABS(ADDRESS)},
    .detail = &detail_view,
    .peak = &peak_view,
    .dump = &dump_view,
    .events = &events_view,
    .change = &change_view,
    .help = &help_view,
    .draw_header = header_draw,
};

const struct layout diff_layout = {
    .tabs = {DIFF_TABS(ADDRESS)},
    .help = &help_view,
    .draw_header = diff_draw_header,
};
