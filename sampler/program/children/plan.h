/* Decides whether a program that is about to be started gets the agent.
 *
 * Context: exec hooks, in any process, a vfork child included. Changes nothing but errno. */
#pragma once

#include <stdbool.h>

#include "sampler/program/children/inherited.h"

/* A file as execveat names it; or, with `search`, a name to be looked for in PATH. */
struct target {
    int directory;
    const char *path;
    bool search;
};

enum plan {
    PLAN_LEAVE,
    /* The agent is in LD_PRELOAD, and the child would not start as it does alone. */
    PLAN_REMOVE_AGENT,
    /* The environment has nothing of pytop's, and the child is a Python or is likely to run one. */
    PLAN_ADD_AGENT,
};

enum plan plan_child(const struct inherited *inherited, struct target target,
                     char *const *environment);
