#include "sampler/program/memory/weigh.h"

#include "base/hash.h"
#include "sampler/program/memory/hot.h"
#include "sampler/program/stack/signature.h"

/* How often a thread looks whether profiling has started, and so the most that a late run misses.
 */
#define INERT_STRIDE HEAP_STRIDE
#define SMALL_SIZE 128

/* Blocks of one size from one place tend to share a fate, which keeps the estimate of what stays
 * steady. Two frames, so that the callers of one library function are told apart. */
static struct site *current_site(struct own_state *state, size_t size, enum sampled kind)
{
    int size_class = kind == SAMPLED_COPY ? 0
                     : size <= SMALL_SIZE ? 64 + (int)size / 16
                                          : __builtin_clzll(size);
    uint64_t hash = signature_of_site(state, hash_word(size_class));
    return &state->own.process->shared->sites.all[hash % SITE_COUNT];
}

static uint64_t thin(struct process *process, size_t size, uint64_t weight, enum sampled kind)
{
    struct aside aside = local_step_aside_briefly();
    struct own_state state;
    own_state_open(&state, process);
    struct site *site = local.site = current_site(&state, size, kind);
    bool is_hot = kind == SAMPLED_LARGE && sites_is_hot(&process->shared->sites, site, size);
    struct signature signature = is_hot ? signature_of_stack(&state) : (struct signature){0};
    own_state_close(&state);
    if (kind != SAMPLED_COPY) {
        local.weighed_size = size;
        local.hot.signature = 0;
    }
    if (!signature.hash || !hot_weigh(process->shared, site, signature))
        weight = sites_thin(&process->shared->sites, site, weight, kind, &local.random);
    local_step_back(aside);
    return weight;
}

static uint64_t weigh(struct process *process, struct countdown *countdown, size_t size,
                      enum sampled kind)
{
    if (!process_records_memory(process)) {
        *countdown = (struct countdown){.left = INERT_STRIDE};
        return 0;
    }
    /* Left over from before profiling started. */
    if (!countdown->stride)
        countdown->left = 0;
    uint32_t stride = kind == SAMPLED_COPY ? COPY_STRIDE : HEAP_STRIDE;
    uint64_t weight =
        kind == SAMPLED_LARGE ? size : countdown_weigh(countdown, size, stride, &local.random);
    return weight ? thin(process, size, weight, kind) : 0;
}

static enum sampled kind_of(size_t size)
{
    return size < LARGE_BLOCK ? SAMPLED_SMALL : SAMPLED_LARGE;
}

uint64_t weigh_heap(struct process *process, size_t size)
{
    if (!local.raised_weight)
        return weigh(process, &local.heap, size, kind_of(size));
    uint64_t weight = local.raised_weight;
    local.raised_weight = 0;
    local.heap.left = COUNTDOWN_NEVER;
    return weight;
}

uint64_t weigh_object(struct process *process, size_t size)
{
    return weigh(process, &local.objects, size, kind_of(size));
}

uint64_t weigh_copy(struct process *process, size_t size)
{
    return weigh(process, &local.copies, size, SAMPLED_COPY);
}
