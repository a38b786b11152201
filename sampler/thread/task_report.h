/* Counts suspended asyncio tasks and greenlets by the stack that they wait on, as often as that is
 * cheap.
 *
 * Context: the sampler thread. */
#pragma once

#include "python/tasks.h"
#include "sampler/thread/task_groups.h"

struct task_report {
    struct py_task_index index;
    int64_t charged_ns, next_ns;
    /* The last whole count, and the one under way. */
    struct waiting_group groups[MAX_TASK_GROUPS], counting[MAX_TASK_GROUPS];
    bool had_tasks, told;
};

struct sampler;

/* Charges the tasks of the last count for the time since. */
void task_report_charge(struct sampler *sampler, int64_t now_ns);

/* Does that, and counts again if that is due. */
void task_report_send(struct sampler *sampler, int64_t now_ns);
