#include "sampler/hooks/python_allocator.h"

#include "sampler/hooks/global.h"
#include "sampler/hooks/table.h"
#include "sampler/program/memory/growth.h"
#include "sampler/program/memory/raised.h"
#include "sampler/program/memory/sample.h"
#include "sampler/program/memory/weigh.h"
#include "sampler/shared/real.h"

#define PYMALLOC_LIMIT (RAISED_SIZE - 1)
#define DEBUG_PADDING (3 * sizeof(size_t))

/* The context of the debug hooks. */
struct debug_context {
    char domain_letter;
    struct py_allocator next;
};

enum call {
    CALL_MALLOC,
    CALL_CALLOC,
    CALL_REALLOC,
};

static inline void *forward(enum domain domain, enum call call, void *context, void *old,
                            size_t size)
{
    const struct py_allocator *next = &agent.python_allocator.next[domain];
    return call == CALL_MALLOC   ? next->malloc(context, size)
           : call == CALL_CALLOC ? next->calloc(context, 1, size)
                                 : next->realloc(context, old, size);
}

static void unwrap_if_over(void);

static uint64_t weigh(size_t size)
{
    unwrap_if_over();
    uint64_t weight = weigh_object(&agent.process, size);
    size_t padding = agent.python_allocator.padding;
    return padding && size >= padding ? weight - weight * padding / size : weight;
}

/* Over pymalloc, frees need no wrapper, which would cost more than all the rest. A sampled request
 * is raised past pymalloc's limit instead, so that it comes from malloc and the free hook sees it
 * go. */
static SLOW_PATH void *small_request(enum domain domain, enum call call, void *context, void *old,
                                     size_t size)
{
    local.in_python_allocator++;
    uint64_t weight = weigh(size), heap_left = local.heap.left;
    local.raised_weight = weight;
    /* pymalloc copies all of the old block, which may be the larger. */
    local.raised_size = old ? PYMALLOC_LIMIT : size;
    local.heap.left = weight ? 0 : COUNTDOWN_NEVER;
    void *block = forward(domain, call, context, old, weight ? RAISED_SIZE : size);
    local.in_python_allocator--;
    local.heap.left = heap_left;
    local.raised_weight = 0;
    return block;
}

/* The old block may be one of libc's, whose hook must not count the request again. */
static SLOW_PATH void *small_resize(enum domain domain, void *context, void *old, size_t size)
{
    uint64_t heap_left = local.heap.left;
    local.heap.left = COUNTDOWN_NEVER;
    void *block = forward(domain, CALL_REALLOC, context, old, size);
    local.heap.left = heap_left;
    return block;
}

static SLOW_PATH void *large_request(enum domain domain, enum call call, void *context, void *old,
                                     size_t size)
{
    local.in_python_allocator++;
    void *block = forward(domain, call, context, old, size);
    local.in_python_allocator--;
    return block;
}

static inline void *over_libc_as_asked(enum domain domain, enum call call, void *context, void *old,
                                       size_t size)
{
    if (!LIKELY(size <= agent.python_allocator.small_limit))
        return large_request(domain, call, context, old, size);
    if (!LIKELY(countdown_allows(&local.objects, size)))
        return small_request(domain, call, context, old, size);
    return old ? small_resize(domain, context, old, size)
               : forward(domain, call, context, old, size);
}

/* pymalloc never takes a block back from malloc, so it would end in libc's heap after all. */
static SLOW_PATH void *resize_raised(enum domain domain, void *context, void *old, size_t size)
{
    size_t had = object_pool_size_of(&agent.object_pool, old) -
                 (uintptr_t)old % POOL_STEP; /* The debug hooks' header. */
    void *block = over_libc_as_asked(domain, CALL_MALLOC, context, NULL, size);
    if (!block)
        return NULL;
    real.memmove(block, old, had < size ? had : size);
    agent.python_allocator.next[domain].free(context, old);
    return block;
}

static inline void *over_libc(enum domain domain, enum call call, void *context, void *old,
                              size_t size)
{
    if (old && raised_holds(&agent, old) && size <= agent.python_allocator.small_limit)
        return resize_raised(domain, context, old, size);
    return over_libc_as_asked(domain, call, context, old, size);
}

static SLOW_PATH void *sampled_request(enum domain domain, enum call call, void *context, void *old,
                                       size_t size, bool due)
{
    uint64_t weight = due ? weigh(size) : 0;
    const struct growth *growth = growth_find(old);
    int32_t slot = sample_detach(&agent, old);
    void *block = forward(domain, call, context, old, size);
    sample_settle(&agent, slot, old, block);
    if (!old)
        growth_forget(growth_find(block));
    /* mimalloc does not export a block's size. Where it is not known from the last resize, one that
     * has not moved has not grown by much. */
    uint64_t volume = growth         ? sample_growth(weight, growth->size, size)
                      : block == old ? 0
                                     : weight;
    return sample_block(&agent, block, &(struct sampled_block){weight, volume, .python = true});
}

static SLOW_PATH void *large_resize(enum domain domain, void *context, void *old, size_t size)
{
    struct growth *growth = growth_find(old);
    void *block;
    if (growth_allows(&agent, growth, size)) {
        block = forward(domain, CALL_REALLOC, context, old, size);
        if (LIKELY(block == old || !block))
            return block;
        sample_moved(&agent, old);
        uint64_t weight = countdown_allows(&local.objects, size) ? 0 : weigh(size);
        uint64_t volume = sample_growth(weight, growth->size, size);
        sample_block(&agent, block, &(struct sampled_block){weight, volume, .python = true});
    } else {
        block = sampled_request(domain, CALL_REALLOC, context, old, size,
                                !countdown_allows(&local.objects, size));
    }
    if (growth_note(growth, block, size))
        growth_allow(&agent, block);
    return block;
}

static inline void *over_mimalloc(enum domain domain, enum call call, void *context, void *old,
                                  size_t size)
{
    if (old && size >= GROWTH_LEAST_SIZE)
        return large_resize(domain, context, old, size);
    bool due = !countdown_allows(&local.objects, size);
    return LIKELY(!due && !(old && sample_may_hold(&agent, old)))
               ? forward(domain, call, context, old, size)
               : sampled_request(domain, call, context, old, size, due);
}

static SLOW_PATH void sampled_free(enum domain domain, void *context, void *block)
{
    sample_free(&agent, block);
    agent.python_allocator.next[domain].free(context, block);
}

static inline void free_over_mimalloc(enum domain domain, void *context, void *block)
{
    if (LIKELY(!sample_may_hold(&agent, block)))
        agent.python_allocator.next[domain].free(context, block);
    else
        sampled_free(domain, context, block);
}

/* Python has checked that count * size does not overflow. */
#define WRAPPERS(name, request, domain)                                                            \
    static void *name##_malloc(void *context, size_t size)                                         \
    {                                                                                              \
        return request(domain, CALL_MALLOC, context, NULL, size);                                  \
    }                                                                                              \
    static void *name##_calloc(void *context, size_t count, size_t size)                           \
    {                                                                                              \
        return request(domain, CALL_CALLOC, context, NULL, (count) * (size));                      \
    }                                                                                              \
    static void *name##_realloc(void *context, void *old, size_t size)                             \
    {                                                                                              \
        return request(domain, CALL_REALLOC, context, old, size);                                  \
    }

/* Over libc, both domains have the same allocator. */
WRAPPERS(libc, over_libc, DOMAIN_OBJECT)
WRAPPERS(mi_mem, over_mimalloc, DOMAIN_MEM)
WRAPPERS(mi_object, over_mimalloc, DOMAIN_OBJECT)

static void mi_mem_free(void *context, void *block)
{
    free_over_mimalloc(DOMAIN_MEM, context, block);
}

static void mi_object_free(void *context, void *block)
{
    free_over_mimalloc(DOMAIN_OBJECT, context, block);
}

static struct py_allocator wrappers_for(enum domain domain)
{
    const struct py_allocator *next = agent.python_allocator.next;
    void *context = next[domain].context;
    if (next[DOMAIN_MEM].malloc == next[DOMAIN_OBJECT].malloc)
        return (struct py_allocator){context, libc_malloc, libc_calloc, libc_realloc,
                                     next[domain].free};
    if (domain == DOMAIN_MEM)
        return (struct py_allocator){context, mi_mem_malloc, mi_mem_calloc, mi_mem_realloc,
                                     mi_mem_free};
    return (struct py_allocator){context, mi_object_malloc, mi_object_calloc, mi_object_realloc,
                                 mi_object_free};
}

static bool is_interpreters(const void *address)
{
    const struct interpreter *interpreter = &agent.process.interpreter;
    return range_holds(interpreter->module, (uintptr_t)address) ||
           range_holds(interpreter->state, (uintptr_t)address);
}

static bool is_wrapper(const struct py_allocator *allocator)
{
    return range_holds(agent.process.interpreter.agent, (uintptr_t)allocator->malloc);
}

/* The allocator under the interpreter's own hooks. */
struct innermost {
    struct py_allocator allocator;
    /* Where the hook above it keeps it, or NULL. */
    struct py_allocator *place;
    bool is_debugged;
};

static struct innermost find_allocator(enum domain domain)
{
    struct innermost found = {0};
    agent.process.interpreter.get_allocator(domain, &found.allocator);
    /* Another context is an embedding program's own, and may be anything. */
    for (int hooks = 0; hooks < 2 && is_interpreters(found.allocator.context); hooks++) {
        struct debug_context *debug = found.allocator.context;
        /* tracemalloc's context is just the next allocator. */
        struct py_allocator *next = found.allocator.context;
        if (debug->domain_letter == "rmo"[domain]) {
            next = &debug->next;
            found.is_debugged = true;
        } else if (!is_interpreters(next->malloc) && !is_wrapper(next)) {
            break;
        }
        found.allocator = *(found.place = next);
    }
    return found;
}

static void replace(enum domain domain, struct py_allocator *place, struct py_allocator allocator)
{
    if (place)
        *place = allocator;
    else
        agent.process.interpreter.set_allocator(domain, &allocator);
}

static void wrap(void)
{
    struct python_allocator *wrapped = &agent.python_allocator;
    struct innermost found[DOMAIN_COUNT];
    for (int domain = 0; domain < DOMAIN_COUNT; domain++)
        found[domain] = find_allocator(domain);
    /* A second start brings back the interpreter's own allocator, or leaves the wrappers in. */
    if (wrapped->next[DOMAIN_OBJECT].malloc &&
        !is_interpreters(found[DOMAIN_OBJECT].allocator.malloc))
        return;
    for (int domain = 0; domain < DOMAIN_COUNT; domain++)
        wrapped->next[domain] = found[domain].allocator;
    bool plain_malloc = wrapped->next[DOMAIN_OBJECT].malloc == wrapped->next[DOMAIN_RAW].malloc;
    wrapped->small_limit = plain_malloc ? 0 : PYMALLOC_LIMIT;
    wrapped->padding = found[DOMAIN_OBJECT].is_debugged ? DEBUG_PADDING : 0;
    for (int domain = DOMAIN_MEM; domain < DOMAIN_COUNT; domain++)
        replace(domain, found[domain].place, wrappers_for(domain));
}

/* An interpreter calls its own allocator faster than any wrapper. */
static void unwrap_if_over(void)
{
    struct python_allocator *wrapped = &agent.python_allocator;
    if (!agent.process.is_late || agent.process.active || agent.suspended || !wrapped->wrapped ||
        agent.process.hands_off || atomic_exchange(&wrapped->is_unwrapping, true))
        return;
    struct innermost found[DOMAIN_COUNT];
    bool is_on_top = true;
    for (int domain = DOMAIN_MEM; domain < DOMAIN_COUNT; domain++) {
        found[domain] = find_allocator(domain);
        is_on_top &= is_wrapper(&found[domain].allocator);
    }
    for (int domain = DOMAIN_MEM; is_on_top && domain < DOMAIN_COUNT; domain++)
        replace(domain, found[domain].place, wrapped->next[domain]);
    if (is_on_top && !agent.process.no_new_sampler)
        table_hook_interpreters_copies(false);
    if (is_on_top)
        wrapped->wrapped = false;
    wrapped->is_unwrapping = false;
}

bool python_allocator_wrap(void)
{
    if (LIKELY(agent.python_allocator.wrapped))
        return true;
    /* The allocator is chosen before there is an interpreter, and tracemalloc starts after. */
    if (!interpreter_exists(&agent.process.interpreter))
        return false;
    if (!atomic_exchange(&agent.python_allocator.wrapped, true)) {
        struct aside aside = local_step_aside();
        wrap();
        table_hook_interpreters_copies(true);
        local_step_back(aside);
    }
    return true;
}
