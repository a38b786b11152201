/* How this process came by the agent, kept for children that are given a clean environment.
 *
 * Context: written as the agent loads and as a run starts; read anywhere. */
#pragma once

#include <limits.h>
#include <stdatomic.h>
#include <stddef.h>

#include "elf/binary.h"

#define PRELOAD_PREFIX "LD_PRELOAD="
#define INHERITED_MAX_SETTINGS 16

struct inherited {
    /* The parent's hook added the agent and its settings, and they have been taken out again. */
    bool hidden;
    /* The program has installed a seccomp filter. */
    atomic_bool filtered;
    /* It is not safe to look at a child's file. */
    atomic_bool cannot_inspect;
    /* It runs Python, and may ask the kernel about its locks. */
    atomic_bool may_hold_locks;
    struct file_identity loader;
    /* As LD_PRELOAD had it; NULL if it was not there. */
    const char *agent;
    /* Each as "PYTOP_NAME=value", and then NULL. */
    char *settings[INHERITED_MAX_SETTINGS + 1];
    /* Copies, since a program may write over its environment to set its title. */
    char text[2 * PATH_MAX];
};

/* As the agent loads, with the arguments of main. Hides what a parent's hook has added. */
void inherited_begin(struct inherited *inherited, int count, char **words);

/* Takes the agent's path and settings from the environment as it is now. */
void inherited_remember(struct inherited *inherited);

/* Takes them from `entries`, which the program does not see. For a late run. */
void inherited_replace(struct inherited *inherited, char *const *entries);

/* As secure_getenv, but it also finds a hidden setting. */
const char *inherited_setting(const struct inherited *inherited, const char *name);

/* The entry of `environment`, which may be NULL, that starts with `prefix`; or NULL. Of several it
 * is the last, which is the one that the loader heeds. */
char *const *environment_find(char *const *environment, const char *prefix);
