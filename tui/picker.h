/* The screen that lists the user's Python processes, to choose one to watch. */
#pragma once

#include <sys/types.h>

#include "tui/tui.h"

/* False, with `error` set, keeps the list open and shows why. */
typedef bool picker_handler(void *context, pid_t pid, struct error *error);

/* Returns once `choose` has accepted a process or the user has left. False if the terminal could
 * not be used. */
bool picker_run(const struct tui_options *options, picker_handler *choose, void *context,
                struct error *error);
