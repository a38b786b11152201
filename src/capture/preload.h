/* Finding the agent, and knowing beforehand when the loader will not load it. */
#pragma once

#include "base/error.h"
#include "base/preload_list.h"

/* The path of a file that is installed with pytop, or NULL. `role` is for the message. */
char *preload_locate(const char *file, const char *role, struct error *error);

/* The agent's path in a form that LD_PRELOAD can hold, or NULL. */
char *preload_find_agent(struct error *error);

enum preload_verdict {
    PRELOAD_WORKS,
    /* The loader passes over the agent in silence; the command's children may still get it. */
    PRELOAD_IGNORED,
    /* The loader would complain or give up, so the command must run without the agent. */
    PRELOAD_BREAKS,
};

/* Looks at an executable, or at a script's interpreter. `reason` explains any but PRELOAD_WORKS. */
enum preload_verdict preload_check(const char *agent, const char *executable, struct error *reason);

/* The same for one ELF file, which `reason` calls `name`. */
enum preload_verdict preload_check_binary(const char *agent, const char *path, const char *name,
                                          struct error *reason);

/* The agent, then the user's own entries without any other copy of the agent. */
char *preload_list(const char *agent, const char *inherited);
