/* Gives up whatever a seccomp filter would punish, before the filter is installed.
 *
 * Context: hooks, on the program thread that installs it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "sampler/program/rights.h"

/* `program` is the address of a struct sock_fprog, and may be bad. Returns the change that is
 * left for the agent's threads to follow. */
enum rights_change seccomp_prepare(struct agent *agent, bool strict, uintptr_t program,
                                   bool all_threads);

/* A filter from before the exec cannot be read, so a child tries the agent's calls and may die in
 * the program's place. False if the agent must not start. */
bool seccomp_inherited_is_safe(struct process *process);
