/* Makes the environment that a plan calls for. The caller's own is never written to, since a vfork
 * child shares it with its parent.
 *
 * Context: exec hooks, in any process, a vfork child included. */
#pragma once

#include <stddef.h>

#include "sampler/program/children/plan.h"

/* How many bytes rewrite_environment needs. */
size_t rewrite_size(const struct inherited *inherited, char *const *environment);

/* Writes it at `room`, pointing into `environment` for what is unchanged. */
char **rewrite_environment(const struct inherited *inherited, enum plan plan,
                           char *const *environment, void *room);

/* Takes the agent out of this process's own LD_PRELOAD. Not for a vfork child. */
void rewrite_own_preload(void);
