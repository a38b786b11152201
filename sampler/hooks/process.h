/* Context: the thread that starts profiling in a process, once it has found the interpreter. */
#pragma once

#include <stdbool.h>

/* Installs the hooks that need an interpreter. False if there is no room for them. */
bool process_hook_interpreter(void);
