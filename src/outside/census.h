/* Counts a process's suspended asyncio tasks by the stack that they await on. */
#pragma once

#include "outside/subject.h"

/* Does nothing until a count is due. */
void census_take(struct subject *subject, int64_t now_ns);
