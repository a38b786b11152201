/* A process's asyncio tasks, each with its name and the frames that it is in. */
#pragma once

#include "dump/inspection.h"

/* NULL if they changed at every attempt to list them. Needs the threads. */
json_t *dump_tasks(struct inspection *inspection);

typedef void task_visitor(void *context, struct dump_thread *thread,
                          const struct dump_stack *stack);

/* Visits the frames of each suspended task whose loop's thread waits for a lock. */
void tasks_visit_suspended(struct inspection *inspection, task_visitor *visit, void *context);
