#include "sampler/agent.h"

#include <errno.h>
#include <unistd.h>

struct agent agent;
__thread struct local local;

struct aside agent_step_aside(void)
{
    struct aside aside = {local.heap.left, local.copies.left, errno};
    local.heap.left = local.copies.left = COUNTDOWN_NEVER;
    return aside;
}

void agent_step_back(struct aside aside)
{
    local.heap.left = aside.heap;
    local.copies.left = aside.copies;
    errno = aside.error;
}

bool agent_is_here(void)
{
    return agent.active && !agent.hands_off && getpid() == agent.pid;
}
