#include "sampler/program/memory/sample.h"

#include "base/clock.h"
#include "base/hash.h"
#include "sampler/program/core/signals.h"
#include "sampler/program/memory/growth.h"
#include "sampler/program/memory/hot.h"
#include "sampler/program/stack/signature.h"
#include "sampler/program/stack/spare_stack.h"
#include "sampler/shared/shared.h"
#include "sampler/shared/trace.h"

/* How often a thread looks whether profiling has started, and so the most that a late run misses.
 */
#define INERT_STRIDE HEAP_STRIDE
#define SMALL_SIZE 128
/* For a brief block that the sampler has not found. */
#define UNRECORDED_SLOT (-2)

/* What the program held as it ended is what counts, so teardown goes unrecorded. */
static bool is_recording(const struct process *process)
{
    return process->watching_memory && !process->interpreter.is_finalizing();
}

/* Blocks of one size from one place tend to share a fate, which keeps the estimate of what stays
 * steady. Two frames, so that the callers of one library function are told apart. */
static struct site *current_site(struct own_state *state, size_t size, bool is_copy)
{
    uint64_t hash = hash_word(is_copy              ? 0
                              : size <= SMALL_SIZE ? 64 + size / 16
                                                   : __builtin_clzll(size));
    struct py_frame frame = {.previous = state->frame};
    for (int i = 0; i < 2 && frame.previous; i++)
        if (py_frame_read(&state->own.reader, frame.previous, &frame) && frame.code)
            hash = hash_word(hash + frame.code + ((uint64_t)frame.instruction << 40));
        else
            break;
    return &state->own.process->shared->sites.all[hash % SITE_COUNT];
}

static uint64_t weigh(struct agent *agent, struct countdown *countdown, size_t size, bool is_copy)
{
    if (!is_recording(&agent->process)) {
        *countdown = (struct countdown){.left = INERT_STRIDE};
        return 0;
    }
    /* Left over from before profiling started. */
    if (!countdown->stride)
        countdown->left = 0;
    uint64_t weight =
        countdown_weigh(countdown, size, is_copy ? COPY_STRIDE : HEAP_STRIDE, &local.random);
    if (!weight)
        return 0;
    if (!is_copy)
        local.weighed_size = size;
    struct aside aside = local_step_aside_briefly();
    struct own_state state;
    own_state_open(&state, &agent->process);
    local.site = current_site(&state, size, is_copy);
    struct sites *sites = &agent->process.shared->sites;
    bool is_hot = !is_copy && weight == size && sites_is_hot(sites, local.site, size);
    uint64_t signature = is_hot ? signature_of_stack(&state) : 0;
    own_state_close(&state);
    if (!is_copy)
        local.hot = (struct hot_request){0};
    if (signature)
        local.hot = hot_weigh(agent->process.shared, local.site, signature);
    weight = sites_thin(sites, local.site, weight, is_copy, &local.random);
    local_step_back(aside);
    return weight;
}

static bool push(const struct process *process, const struct memory_event *fields,
                 const struct raw_frame *frames)
{
    size_t size = fields->depth * sizeof *frames;
    struct memory_event *event = shared_reserve(process, sizeof *event + size);
    if (!event)
        return false;
    *event = *fields;
    if (size)
        memcpy(event->frames, frames, size);
    ring_commit(event);
    return true;
}

static bool push_traced(struct memory_event *event, struct own_state *state, struct trace *trace)
{
    if (!own_state_trace(state, trace))
        event->signature = 0;
    event->depth = trace->depth;
    return push(state->own.process, event, trace->frames);
}

static SLOW_PATH bool push_on_own_stack(struct memory_event *event, struct own_state *state)
{
    struct trace trace;
    return push_traced(event, state, &trace);
}

static bool push_with_stack(struct memory_event *event, struct own_state *state)
{
    if (!state->frame)
        return push(state->own.process, event, NULL);
    if (!local.spare || local.spare_trace_in_use)
        return push_on_own_stack(event, state);
    local.spare_trace_in_use = true;
    bool pushed = push_traced(event, state, &local.spare->trace);
    local.spare_trace_in_use = false;
    return pushed;
}

static bool record(struct agent *agent, struct memory_event *event)
{
    struct held_signals held;
    /* To jump out of memcpy is allowed, whichever way the handler was installed. */
    signals_hold(agent, &held, event->type == EVENT_COPY);
    struct aside aside = local_step_aside();
    int64_t start = clock_now();
    struct own_state state;
    event->thread = threads_index(&agent->process.shared->threads, local.thread);
    own_state_open(&state, &agent->process);
    bool pushed = push_with_stack(event, &state);
    own_state_close(&state);
    if (local.site)
        sites_charge(&agent->process.shared->sites, local.site, state.walked,
                     state.own.object_cost);
    local.site = NULL;
    shared_count_overhead(agent->process.shared, start, state.walked);
    local_step_back(aside);
    signals_release(&held);
    return pushed;
}

uint64_t sample_weigh_heap(struct agent *agent, size_t size)
{
    if (local.raised_weight) {
        uint64_t weight = local.raised_weight;
        local.raised_weight = 0;
        local.heap.left = COUNTDOWN_NEVER;
        return weight;
    }
    return weigh(agent, &local.heap, size, false);
}

uint64_t sample_weigh_object(struct agent *agent, size_t size)
{
    return weigh(agent, &local.objects, size, false);
}

void *sample_block(struct agent *agent, void *block, struct sampled_block sampled)
{
    if (!block || !sampled.weight)
        return block;
    /* Still there if a library with its own binding of free released the last block here. */
    sample_settle(agent, sample_detach(agent, block), block, true);
    bool python = sampled.python || local.in_python_allocator;
    struct hot_request hot = local.hot;
    local.hot.signature = 0;
    *growth_mark(agent, block) = (uintptr_t)block;
    struct brief_block brief = {sampled.weight, sampled.volume, hot.signature, python,
                                sampled.is_mapped};
    if (hot.signature && !hot.times &&
        brief_blocks_add(&agent->process.shared->brief, (uintptr_t)block, brief)) {
        ++*sample_filter(agent, block);
        return block;
    }
    int32_t slot = address_claim(shared_blocks(agent->process.shared), (uintptr_t)block);
    struct memory_event event = {
        .type = EVENT_ALLOC,
        .slot = slot,
        .python = python,
        .is_mapped = sampled.is_mapped,
        .held = sampled.weight,
        .volume = sampled.volume,
        .address = (uintptr_t)block,
        .size = local.weighed_size,
        .caller = sampled.caller,
        .signature = hot.signature,
        .times = hot.times,
    };
    bool pushed = record(agent, &event);
    if (pushed && event.signature)
        hot_note_sent(agent->process.shared, event.signature);
    if (slot == NO_SLOT) {
        agent->process.shared->dropped++;
        return block;
    }
    if (pushed)
        ++*sample_filter(agent, block);
    address_set(shared_blocks(agent->process.shared), slot,
                pushed ? (uintptr_t)block : ADDRESS_FREE);
    return block;
}

int32_t sample_detach(struct agent *agent, void *block)
{
    if (!sample_may_hold(agent, block))
        return NO_SLOT;
    struct shared *shared = agent->process.shared;
    /* A block that no look has found yet may be one that the program held as it ended. */
    if (shared->brief.has_news)
        sample_see_teardown(agent);
    int32_t slot;
    if (!brief_blocks_take(&shared->brief, (uintptr_t)block, &slot, &local.detached))
        return address_take(shared_blocks(shared), (uintptr_t)block);
    local.detached_block = block;
    return slot == NO_SLOT ? UNRECORDED_SLOT : slot;
}

void sample_settle(struct agent *agent, int32_t slot, void *block, bool freed)
{
    if (slot == NO_SLOT)
        return;
    if (freed)
        *growth_mark(agent, block) = (uintptr_t)block;
    if (slot == UNRECORDED_SLOT) {
        if (freed || local.detached_block != block ||
            !brief_blocks_add(&agent->process.shared->brief, (uintptr_t)block, local.detached))
            --*sample_filter(agent, block);
        return;
    }
    if (!freed) {
        address_set(shared_blocks(agent->process.shared), slot, (uintptr_t)block);
        return;
    }
    --*sample_filter(agent, block);
    /* Teardown's frees count only if Python is started again. */
    if (!is_recording(&agent->process)) {
        sample_see_teardown(agent);
        address_set(shared_blocks(agent->process.shared), slot, ADDRESS_ABANDONED);
        return;
    }
    struct held_signals held;
    signals_hold(agent, &held, false);
    shared_free_block(agent->process.shared, slot, (uintptr_t)block);
    signals_release(&held);
}

void sample_copy(struct agent *agent, size_t size)
{
    uint64_t weight = weigh(agent, &local.copies, size, true);
    if (weight)
        record(agent, &(struct memory_event){.type = EVENT_COPY, .volume = weight});
}

void sample_map(struct agent *agent, void *address, size_t size, void *old, size_t old_size)
{
    if (!is_recording(&agent->process))
        return;
    agent->process.shared->has_mappings = true;
    record(agent, &(struct memory_event){
                      .type = EVENT_MAP,
                      .is_mapped = true,
                      .held = size,
                      .size = size,
                      .volume = size > old_size ? size - old_size : 0,
                      .address = (uintptr_t)address,
                      .old_address = (uintptr_t)old,
                      .old_size = old_size,
                  });
}

static void push_range(struct agent *agent, enum event_type type, void *address, size_t size)
{
    if (!is_recording(&agent->process))
        return;
    struct held_signals held;
    signals_hold(agent, &held, false);
    struct aside aside = local_step_aside();
    push(&agent->process,
         &(struct memory_event){.type = type, .address = (uintptr_t)address, .size = size}, NULL);
    local_step_back(aside);
    signals_release(&held);
}

void sample_unmap(struct agent *agent, void *address, size_t size)
{
    push_range(agent, EVENT_UNMAP, address, size);
}

void sample_release(struct agent *agent, void *address, size_t size)
{
    push_range(agent, EVENT_RELEASE, address, size);
}

void sample_arena(struct agent *agent, void *address, size_t size)
{
    push_range(agent, EVENT_ARENA, address, size);
}

void sample_see_teardown(struct agent *agent)
{
    struct process *process = &agent->process;
    if (!process->watching_memory || process->shared->teardown_seen ||
        !process->interpreter.is_finalizing() || !process_is_profiled(process) ||
        atomic_exchange(&process->shared->teardown_seen, true))
        return;
    struct aside aside = local_step_aside();
    control_request(&process->shared->control, REQUEST_LOOK);
    local_step_back(aside);
}
