#include "sampler/shared/real.h"

#include <errno.h>
#include <stdint.h>

/* Volatile, so that the compiler cannot turn the loops back into a call to memmove. */
static void *first_memmove(void *to, const void *from, size_t size)
{
    volatile char *out = to;
    const volatile char *in = from;
    if ((uintptr_t)to < (uintptr_t)from)
        for (size_t i = 0; i < size; i++)
            out[i] = in[i];
    else
        while (size--)
            out[size] = in[size];
    return to;
}

/* Before glibc 2.34 dlsym asks for memory, and does without when it gets none. */
static void *first_malloc(size_t size)
{
    return real.resolving ? NULL : resolved()->malloc(size);
}

static void *first_calloc(size_t count, size_t size)
{
    return real.resolving ? NULL : resolved()->calloc(count, size);
}

static void *first_realloc(void *block, size_t size)
{
    return real.resolving ? NULL : resolved()->realloc(block, size);
}

static void first_free(void *block)
{
    if (!real.resolving)
        resolved()->free(block);
}

struct real real = {
    .memmove = first_memmove,
    .malloc = first_malloc,
    .calloc = first_calloc,
    .realloc = first_realloc,
    .free = first_free,
};

static void *find_next(const char *name, enum hook_group group)
{
    return group == HOOK_EXPORTED || group == HOOK_LOOKED_UP ? dlsym(RTLD_NEXT, name) : NULL;
}

void real_resolve(void)
{
    if (real.resolving || real.resolved)
        return;
    int error = errno;
    real.resolving = true;
    struct real found = {.resolved = true};
#define RESOLVE(name, hook, group) found.name = find_next(#name, group);
    HOOKS(RESOLVE)
#undef RESOLVE
    /* All at once: an allocator that starts up on its first call needs the others. */
    real = found;
    /* Before glibc 2.34, a program without threads or a terminal may lack a few. */
    dlerror();
    errno = error;
}
