/* Counts a process's suspended asyncio tasks by the stack that they await on. */
#pragma once

#include "outside/subject.h"

/* Charges the tasks of the last count for the time since, and counts again if that is due. */
void census_take(struct subject *subject, int64_t now_ns);
