/* Finds the CPython in this process, and checks that its layout is the one that the agent knows.
 *
 * Context: the thread that starts Python, before it does. */
#pragma once

#include "sampler/shared/process.h"

enum interpreter_verdict {
    INTERPRETER_ABSENT,
    INTERPRETER_REFUSED,
    INTERPRETER_READY,
};

/* Looks in the module that holds `address`, and fills in the process's interpreter or refusal. */
enum interpreter_verdict discovery_find_interpreter(struct process *process, void *address);
