#include "sampler/program/memory/raised.h"

#include <errno.h>

#include "sampler/program/memory/sample.h"
#include "sampler/shared/real.h"

/* The pool may take this part of a limit on address space. */
#define LIMIT_SHARE 32

static void release_page(void *context, void *page)
{
    const struct process *process = context;
    int error = errno;
    /* A larger page of the system's would take live neighbours with it. */
    if (process->active && !process->hands_off && getpagesize() == POOL_PAGE)
        real.madvise(page, POOL_PAGE, MADV_DONTNEED);
    errno = error;
}

void raised_open_pool(struct agent *agent)
{
    size_t size = (size_t)POOL_PAGES * POOL_PAGE;
    /* An allocator that stands before the agent may look into the blocks that pass it. This asks
     * for memalign, since an executable that takes the address of free has a stub by that name. */
    void *program = dlopen(NULL, RTLD_LAZY);
    if (!program ||
        !range_holds(agent->process.interpreter.agent, (uintptr_t)dlsym(program, "memalign")))
        return;
    if (!agent->process.no_handover && process_address_limit() < size * LIMIT_SHARE)
        return;
    void *start = real.mmap(NULL, size, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return;
    real.madvise(start, size, MADV_NOHUGEPAGE);
    agent->object_pool.release = release_page;
    agent->object_pool.context = &agent->process;
    agent->object_pool.start = start;
    agent->process.object_pool = (struct range){(uintptr_t)start, (uintptr_t)start + size};
}

static void mark(void *agent, void *block)
{
    ++*sample_filter(agent, block);
}

void raised_restore_filter(struct agent *agent)
{
    object_pool_each(&agent->object_pool, mark, agent);
}

void *raised_take(struct agent *agent, size_t size, uintptr_t caller, bool zeroed)
{
    /* An allocator of the program's own in between may ask libc about the block. */
    if (!range_holds(agent->process.interpreter.module, caller) &&
        !range_holds(agent->process.interpreter.agent, caller))
        return NULL;
    /* The debug hooks, which ask for more, also write to all of it. */
    size_t needed = size == RAISED_SIZE ? local.raised_size : size;
    void *block = object_pool_take(&agent->object_pool, needed);
    if (!block)
        return NULL;
    mark(agent, block);
    return zeroed ? memset(block, 0, needed) : block;
}

void raised_free(struct agent *agent, void *block)
{
    --*sample_filter(agent, block);
    object_pool_return(&agent->object_pool, block);
}

void *raised_move_out(struct agent *agent, void *block, size_t size)
{
    size_t had = object_pool_size_of(&agent->object_pool, block);
    void *moved = real.malloc(size);
    if (!moved)
        return NULL;
    real.memmove(moved, block, had < size ? had : size);
    raised_free(agent, block);
    return moved;
}
