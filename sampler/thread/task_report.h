/* Counts suspended asyncio tasks and greenlets by the stack that they wait on, as often as that is
 * cheap.
 *
 * Context: the sampler thread. */
#pragma once

#include "python/tasks.h"

#define MAX_TASK_GROUPS 1024

struct task_report {
    struct py_task_index index;
    int64_t charged_ns, next_ns;
    /* When the counts so far will have taken no more than their share of a core. */
    int64_t paid_ns;
    /* The last whole count, and the one under way. */
    struct {
        uint32_t stack, tasks;
    } groups[MAX_TASK_GROUPS], counting[MAX_TASK_GROUPS];
    bool had_tasks, told;
};

struct sampler;

/* Charges the tasks of the last count for the time since. */
void task_report_charge(struct sampler *sampler, int64_t now_ns);

/* Does that, and counts again if that is due. */
void task_report_send(struct sampler *sampler, int64_t now_ns);
