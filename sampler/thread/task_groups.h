/* How many tasks or greenlets wait on each stack. Empty when zeroed.
 *
 * Context: the sampler thread. */
#pragma once

#include "base/hash.h"

#define MAX_TASK_GROUPS 1024

struct waiting_group {
    uint32_t stack, tasks;
};

/* The stack's group, or a free one for it. NULL if there is no room, or no stack. */
static inline struct waiting_group *task_groups_find(struct waiting_group groups[MAX_TASK_GROUPS],
                                                     uint32_t stack)
{
    for (size_t i = 0; stack && i < MAX_TASK_GROUPS; i++) {
        struct waiting_group *group = &groups[(hash_word(stack) + i) % MAX_TASK_GROUPS];
        if (group->stack == stack || !group->stack)
            return group;
    }
    return NULL;
}

static inline void task_groups_add(struct waiting_group groups[MAX_TASK_GROUPS], uint32_t stack,
                                   uint32_t tasks)
{
    struct waiting_group *group = task_groups_find(groups, stack);
    if (group)
        *group = (struct waiting_group){stack, group->tasks + tasks};
}
