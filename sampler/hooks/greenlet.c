#include "sampler/hooks/greenlet.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include "sampler/hooks/global.h"
#include "sampler/program/redirect.h"
#include "sampler/shared/real.h"

/* These outlast a fork, as the hooks do. */
static struct allocator {
    void *(*malloc)(size_t size);
    void (*free)(void *block);
} objects, memory;

static void *note(void *block, size_t size)
{
    if (!block || size < GREENLET_MIN_SIZE || size > GREENLET_MAX_SIZE)
        return block;
    greenlets_add(&agent.process.greenlets, (uintptr_t)block);
    /* A thread makes one main greenlet, before any other runs, and that kind is the smallest. */
    if (!local.main_greenlet || size < local.main_greenlet_size) {
        local.main_greenlet = (uintptr_t)block;
        local.main_greenlet_size = size;
        if (local.thread)
            local.thread->main_greenlet = (uintptr_t)block;
    }
    return block;
}

static void *hook_object_malloc(size_t size)
{
    return note(objects.malloc(size), size);
}

static void hook_object_free(void *block)
{
    greenlets_remove(&agent.process.greenlets, (uintptr_t)block);
    objects.free(block);
}

static void *hook_memory_malloc(size_t size)
{
    return note(memory.malloc(size), size);
}

static void hook_memory_free(void *block)
{
    greenlets_remove(&agent.process.greenlets, (uintptr_t)block);
    memory.free(block);
}

static void *find(void *extension, const char *name)
{
    return real.dlsym(RTLD_DEFAULT, name) ?: real.dlsym(extension, name);
}

static bool map_table(struct greenlets *greenlets)
{
    if (greenlets->keys)
        return true;
    size_t size = sizeof *greenlets->keys << GREENLET_BITS;
    void *keys = real.mmap(NULL, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (keys == MAP_FAILED)
        return false;
    real.madvise(keys, size, MADV_NOHUGEPAGE);
    greenlets->keys = keys;
    return true;
}

/* Free comes first, so that no greenlet is noted whose end would be missed. */
static bool hook_allocator(void *extension, uintptr_t start, struct allocator *allocator,
                           struct redirection malloc, struct redirection free)
{
    malloc.original = allocator->malloc = find(extension, malloc.name);
    free.original = allocator->free = find(extension, free.name);
    return redirect_imports(start, &free, 1) && redirect_imports(start, &malloc, 1);
}

static bool hook_extension(void *extension, const char *init)
{
    Dl_info module;
    if (agent.process.hands_off || !dladdr(real.dlsym(extension, init), &module) ||
        !map_table(&agent.process.greenlets))
        return false;
    uintptr_t start = (uintptr_t)module.dli_fbase;
    bool hooked =
        hook_allocator(extension, start, &objects,
                       (struct redirection){"PyObject_Malloc", NULL, hook_object_malloc, NULL},
                       (struct redirection){"PyObject_Free", NULL, hook_object_free, NULL});
    if (agent.process.interpreter.runtime.layout->free_threaded)
        hooked |=
            hook_allocator(extension, start, &memory,
                           (struct redirection){"PyMem_Malloc", NULL, hook_memory_malloc, NULL},
                           (struct redirection){"PyMem_Free", NULL, hook_memory_free, NULL});
    return hooked;
}

void greenlet_see_extension(void *extension, const char *init)
{
    if (strcmp(init, "PyInit__greenlet") != 0 || !(agent.process.active || agent.suspended))
        return;
    struct aside aside = local_step_aside();
    if (!hook_extension(extension, init))
        agent.process.greenlets.is_unseen = true;
    local_step_back(aside);
}
