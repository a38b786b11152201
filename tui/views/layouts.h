/* The two screens that tui_run and tui_run_diff can be given. */
#pragma once

struct layout;

extern const struct layout run_layout, diff_layout;
