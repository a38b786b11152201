/* Counts a process's suspended asyncio tasks and greenlets by the stack that they wait on. */
#pragma once

#include "outside/tracee.h"

/* Charges the tasks of the last count for the time since the last charge. */
void task_report_charge(struct tracee *tracee, int64_t now_ns);

/* Counts again, if that is due. */
void task_report_send(struct tracee *tracee, int64_t now_ns);
