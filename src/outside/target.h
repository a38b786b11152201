/* Decides how a running process can be watched, or why it cannot. */
#pragma once

#include <sys/types.h>

#include "base/clock.h"
#include "base/error.h"

/* A younger process may be a Python that has not got going yet. */
#define TARGET_START_UP_NS (2 * NS_PER_S)

struct target {
    /* The process, even where one of its threads was named. */
    pid_t pid;
    /* Where the collector of its agent listens, to be freed; NULL to read it from outside. */
    char *socket;
};

/* A process that is not Python will do if one of its descendants is. */
bool target_find(struct target *target, pid_t pid, struct error *error);

/* By the names of the files that it runs, which takes less permission than reading its memory. */
bool target_seems_python(pid_t pid);

bool target_has_agent(pid_t pid);
