/* The program's own anonymous mappings. An allocator's arenas are counted block by block instead.
 */
#include <stdarg.h>

#include "sampler/hooks/arrow.h"
#include "sampler/hooks/global.h"
#include "sampler/hooks/table.h"
#include "sampler/program/memory/sample.h"
#include "sampler/program/stack/own_state.h"

/* The page map has no use for word of less. */
#define LEAST_SIZE ((size_t)128 << 10)

/* The mmap module shares by default, and lets go of the GIL; pymalloc and mimalloc do neither. */
static bool is_interpreter_arena(uintptr_t caller, int flags)
{
    if (!range_holds(agent.process.interpreter.module, caller) || !(flags & MAP_PRIVATE))
        return false;
    struct aside aside = local_step_aside();
    struct own_state state;
    own_state_open(&state, &agent.process);
    bool arena = state.holds_gil || !state.frame;
    own_state_close(&state);
    local_step_back(aside);
    return arena;
}

static bool may_be_programs_own(uintptr_t caller, int protection, int flags)
{
    return flags & MAP_ANONYMOUS && protection != PROT_NONE &&
           !(flags & (MAP_NORESERVE | MAP_STACK | MAP_GROWSDOWN)) &&
           !range_holds(agent.process.interpreter.allocator, caller) && !arrow_holds(caller);
}

static bool tracks_mappings(void)
{
    return agent.process.watching_memory && agent.process.shared->has_mappings;
}

static bool tracks_unmapping(size_t size)
{
    return tracks_mappings() || (agent.process.watching_memory && size >= LEAST_SIZE);
}

void *hook_mmap(void *wanted, size_t size, int protection, int flags, int file, off_t offset)
{
    void *address = resolved()->mmap(wanted, size, protection, flags, file, offset);
    if (address == MAP_FAILED || !agent.process.watching_memory)
        return address;
    uintptr_t caller = (uintptr_t)__builtin_return_address(0);
    bool may_be_own = may_be_programs_own(caller, protection, flags);
    /* libc unmaps its heaps unseen, so the page map may still take these addresses for one. A
     * populated mapping's pages may have been found already. */
    bool clears = !may_be_own && size >= LEAST_SIZE && !(flags & MAP_POPULATE);
    if (clears || (flags & MAP_FIXED && tracks_unmapping(size)))
        sample_unmap(&agent, address, size);
    if (!may_be_own)
        return address;
    if (!is_interpreter_arena(caller, flags))
        sample_map(&agent, address, size, NULL, 0);
    else if (size >= LEAST_SIZE)
        sample_arena(&agent, address, size);
    return address;
}

int hook_munmap(void *address, size_t size)
{
    if (agent.process.active)
        own_state_await_readers(&agent.process);
    /* Before the call, since another thread may get the addresses at once. */
    if (tracks_unmapping(size) && (uintptr_t)address % getpagesize() == 0)
        sample_unmap(&agent, address, size);
    return resolved()->munmap(address, size);
}

/* How allocators give pages back. A search would find that too, but late in a large process. */
int hook_madvise(void *address, size_t size, int advice)
{
    int result = resolved()->madvise(address, size, advice);
    if (result == 0 && advice == MADV_DONTNEED && size >= LEAST_SIZE / 2 &&
        agent.process.watching_memory)
        sample_release(&agent, address, size);
    return result;
}

void *hook_mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    void *wanted = flags & ~MREMAP_MAYMOVE ? va_arg(arguments, void *) : NULL;
    va_end(arguments);
    void *address = resolved()->mremap(old, old_size, size, flags, wanted);
    if (address != MAP_FAILED && tracks_unmapping(old_size))
        sample_map(&agent, address, size, old, old_size);
    return address;
}

MAPPING_HOOKS(EXPORT_HOOK)
