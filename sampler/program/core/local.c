#include <errno.h>

#include "sampler/program/core/local.h"

#define BRIEF_BYTES (32 << 10)

__thread struct local local;

static struct aside step_aside_for(uint64_t bytes)
{
    struct aside aside = {local.heap.left, local.copies.left, errno};
    local.heap.left = local.copies.left = bytes;
    return aside;
}

struct aside local_step_aside(void)
{
    return step_aside_for(COUNTDOWN_NEVER);
}

struct aside local_step_aside_briefly(void)
{
    return step_aside_for(BRIEF_BYTES);
}

void local_step_back(struct aside aside)
{
    local.heap.left = aside.heap;
    local.copies.left = aside.copies;
    errno = aside.error;
}
