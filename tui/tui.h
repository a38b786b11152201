/* The screen. */
#pragma once

#include "base/error.h"

struct diff;
struct layout;
struct profile;
struct replay;
struct session;

struct tui_options {
    double delay_s;
    /* A name from the column table, or NULL for CPU time. */
    const char *sort;
    bool reduced;
    /* The percentage from which a line counts as active. */
    double threshold;
    /* NO_COLOR and a locale that is not UTF-8 are noticed whatever these say. */
    bool colour, ascii, mouse;
    /* The program is read from outside, and could be given the agent. */
    bool can_inject;
    /* Where a window in the past is read again in detail; or NULL. */
    struct replay *replay;
};

enum tui_exit {
    /* There was no running program to ask about, or the session said to leave. */
    TUI_CLOSED,
    /* The user chose to stop the program, and session_stop_program has been called. */
    TUI_STOPPED,
    TUI_DETACHED,
    /* The user has agreed to start again, with the agent loaded into the program. */
    TUI_INJECT,
    /* The terminal could not be used; `error` says why. */
    TUI_FAILED,
};

/* Whether there is a terminal that can show the screen. Prints and changes nothing. */
bool tui_check_terminal(struct error *error);

/* Shows the profile that `session` fills, until the user leaves; with no session, a finished one.
 * Keys come from /dev/tty when stdin is not a terminal. The terminal is restored on return. */
enum tui_exit tui_run(const struct layout *layout, struct session *session, struct profile *profile,
                      const struct tui_options *options, struct error *error);

/* Shows a comparison until the user leaves. False if the terminal could not be used. */
bool tui_run_diff(const struct layout *layout, const struct diff *diff,
                  const struct tui_options *options, struct error *error);
