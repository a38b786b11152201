#include "sampler/program/memory/address_space.h"

#include <errno.h>

#include "sampler/shared/real.h"

/* Where a smaller request fails, there is no room for an arena either. */
#define ARENA_SIZE ((size_t)64 << 20)

static bool lacks_room(size_t size)
{
    void *probe =
        resolved()->mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (probe == MAP_FAILED)
        return errno == ENOMEM;
    real.munmap(probe, size);
    return false;
}

/* An upper bound on what the heap can give without growing. */
static size_t free_in_heap(void)
{
#if __GLIBC_PREREQ(2, 33)
    return mallinfo2().fordblks;
#else
    return SIZE_MAX;
#endif
}

static bool is_sure_to_fail(size_t growth)
{
    /* If even one page fails, the limit may be on the count of mappings, which brk escapes. */
    if (!lacks_room(growth) || lacks_room(1))
        return false;
    size_t at_hand = free_in_heap();
    return growth > at_hand && lacks_room(growth - at_hand);
}

bool address_space_refuses(const struct process *process, void *old, size_t size)
{
    if (size < ARENA_SIZE || !process_is_profiled(process) ||
        !range_holds(process->interpreter.libc, (uintptr_t)real.malloc))
        return false;
    int error = errno;
    size_t had = malloc_usable_size(old);
    bool refused = size > had && is_sure_to_fail(size - had);
    errno = refused ? ENOMEM : error;
    return refused;
}
