/* Counts a process's suspended asyncio tasks by the stack that they await on. */
#pragma once

#include "outside/tracee.h"

/* Charges the tasks of the last count for the time since, and counts again if that is due. */
void task_report_send(struct tracee *tracee, int64_t now_ns);
