#include "sampler/program/core/agent.h"

#include <errno.h>
#include <unistd.h>

#define BRIEF_BYTES (32 << 10)

struct agent agent;
__thread struct local local;

static struct aside step_aside_for(uint64_t bytes)
{
    struct aside aside = {local.heap.left, local.copies.left, errno};
    local.heap.left = local.copies.left = bytes;
    return aside;
}

struct aside agent_step_aside(void)
{
    return step_aside_for(COUNTDOWN_NEVER);
}

struct aside agent_step_aside_briefly(void)
{
    return step_aside_for(BRIEF_BYTES);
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
