/* Decides how much CPU time a check at a running thread stands for, of what kind, and whose. */
#pragma once

#include "outside/charge.h"

/* False if the thread has only been woken, and has yet to run. */
bool cpu_sample_take(struct check *check, uint32_t stack);

/* For a thread that has used the CPU since the last check, and is now elsewhere: on `stack`. */
void cpu_sample_miss(const struct check *check, uint32_t stack);
