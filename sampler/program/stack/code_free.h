/* Tells the code registry of each code object that is freed.
 *
 * Context: the code type's destructor, unless a function says otherwise. */
#pragma once

#include "sampler/program/core/agent.h"

/* Context: before Python runs. Makes `hook`, which calls code_free, the type's destructor. */
void code_free_watch(struct agent *agent, void (*hook)(void *code));

void code_free(struct agent *agent, void *code);
