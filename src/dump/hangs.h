/* Threads that will not go on by themselves: rings of them, and one that keeps the GIL in C. */
#pragma once

#include "dump/inspection.h"

/* Numbers the deadlocks, and marks the threads that wait for them. Needs the links. */
void hangs_find_rings(struct inspection *inspection);

/* Watches the running threads of all these processes for a moment. That tells those that lack a
 * CPU, and those that are stuck in C with the GIL. It takes up to a quarter of a second. */
void hangs_watch(struct inspection *const *inspections, size_t count);
