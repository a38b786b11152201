/* The list of views. A new one is a file that defines its struct view, and a row here. The order
 * gives each tab its place and its key. */
#pragma once

#include "tui/view.h"

#define RUN_TABS(TAB)                                                                              \
    TAB(lines_view)                                                                                \
    TAB(source_view)                                                                               \
    TAB(functions_view)                                                                            \
    TAB(flame_view)                                                                                \
    TAB(memory_view)                                                                               \
    TAB(processes_view)                                                                            \
    TAB(tasks_view)                                                                                \
    TAB(output_view)                                                                               \
    TAB(labels_view)

#define DIFF_TABS(TAB)                                                                             \
    TAB(diff_functions_view)                                                                       \
    TAB(diff_lines_view)                                                                           \
    TAB(diff_labels_view)

#define DECLARE_VIEW(name) extern const struct view name;
RUN_TABS(DECLARE_VIEW)
DIFF_TABS(DECLARE_VIEW)

/* These open on top of a tab. */
extern const struct view detail_view, peak_view, help_view, dump_view, events_view, change_view;
