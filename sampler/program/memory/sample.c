#include "sampler/program/memory/sample.h"

#include "base/clock.h"
#include "sampler/program/core/signals.h"
#include "sampler/program/memory/growth.h"
#include "sampler/program/memory/hot.h"
#include "sampler/program/memory/weigh.h"
#include "sampler/program/stack/own_state.h"
#include "sampler/program/stack/spare_stack.h"
#include "sampler/shared/shared.h"
#include "sampler/shared/trace.h"

/* For a brief block that the sampler has not found. */
#define UNRECORDED_SLOT (-2)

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
    bool pushed = push(state->own.process, event, trace->frames);
    if (pushed && event->signature)
        hot_note_sent(state->own.process->shared, event->signature, trace->naming.count);
    return pushed;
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
    int64_t took_ns = shared_count_overhead(agent->process.shared, start, state.walked);
    if (local.site)
        sites_charge(&agent->process.shared->sites, local.site, state.walked, took_ns);
    local.site = NULL;
    /* The agent's own time is no pause. */
    if (event->signature)
        local.streak.seen_ns += took_ns;
    local_step_back(aside);
    signals_release(&held);
    return pushed;
}

static SLOW_PATH void record_block(struct agent *agent, void *block, struct sampled_block sampled,
                                   struct hot_request hot)
{
    struct shared *shared = agent->process.shared;
    int32_t slot = address_claim(shared_blocks(shared), (uintptr_t)block);
    struct memory_event event = {
        .type = EVENT_ALLOC,
        .slot = slot,
        .python = sampled.python,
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
    if (slot == NO_SLOT) {
        shared->dropped++;
        return;
    }
    if (pushed)
        ++*sample_filter(agent, block);
    address_set(shared_blocks(shared), slot, pushed ? (uintptr_t)block : ADDRESS_FREE);
}

void *sample_block(struct agent *agent, void *block, const struct sampled_block *sampled)
{
    if (!block || !sampled->weight)
        return block;
    /* Still there if a library with its own binding of free released the last block here. */
    if (sample_may_hold(agent, block))
        sample_free(agent, block);
    bool python = sampled->python || local.in_python_allocator;
    struct hot_request hot = {local.hot.signature, local.hot.times};
    local.hot.signature = 0;
    atomic_store_explicit(growth_mark(agent, block), (uintptr_t)block, memory_order_release);
    if (hot.signature && !hot.times &&
        brief_blocks_add(&agent->process.shared->brief, (uintptr_t)block,
                         &(struct brief_block){sampled->weight, sampled->volume, hot.signature,
                                               python, sampled->is_mapped})) {
        ++*sample_filter(agent, block);
        return block;
    }
    struct sampled_block whole = *sampled;
    whole.python = python;
    record_block(agent, block, whole, hot);
    return block;
}

/* `brief` receives what it takes to put a brief block back, unless it is NULL. */
static int32_t detach(struct agent *agent, void *block, struct brief_block *brief)
{
    struct shared *shared = agent->process.shared;
    /* A block that no look has found yet may be one that the program held as it ended. */
    if (shared->brief.has_news)
        sample_see_teardown(agent);
    int32_t slot;
    if (!brief_blocks_take(&shared->brief, (uintptr_t)block, &slot, brief))
        return address_take(shared_blocks(shared), (uintptr_t)block);
    local.detached_block = brief ? block : NULL;
    return slot == NO_SLOT ? UNRECORDED_SLOT : slot;
}

int32_t sample_detach(struct agent *agent, void *block)
{
    return sample_may_hold(agent, block) ? detach(agent, block, &local.detached) : NO_SLOT;
}

void sample_free(struct agent *agent, void *block)
{
    sample_settle(agent, detach(agent, block, NULL), block, true);
}

void sample_settle(struct agent *agent, int32_t slot, void *block, bool freed)
{
    if (slot == NO_SLOT)
        return;
    if (freed)
        atomic_store_explicit(growth_mark(agent, block), (uintptr_t)block, memory_order_release);
    if (slot == UNRECORDED_SLOT) {
        if (freed || local.detached_block != block ||
            !brief_blocks_add(&agent->process.shared->brief, (uintptr_t)block, &local.detached))
            --*sample_filter(agent, block);
        return;
    }
    if (!freed) {
        address_set(shared_blocks(agent->process.shared), slot, (uintptr_t)block);
        return;
    }
    --*sample_filter(agent, block);
    /* Teardown's frees count only if Python is started again. */
    if (!process_records_memory(&agent->process)) {
        sample_see_teardown(agent);
        address_set(shared_blocks(agent->process.shared), slot, ADDRESS_ABANDONED);
        agent->process.shared->blocks_abandoned = true;
        return;
    }
    struct held_signals held;
    signals_hold(agent, &held, false);
    shared_free_block(agent->process.shared, slot, (uintptr_t)block);
    signals_release(&held);
}

void sample_moved(struct agent *agent, void *old)
{
    int32_t slot = sample_detach(agent, old);
    /* Another thread may have been given the address already. */
    sample_settle(agent, slot, old, *growth_mark(agent, old) != (uintptr_t)old);
}

void sample_copy(struct agent *agent, size_t size)
{
    uint64_t weight = weigh_copy(&agent->process, size);
    if (weight)
        record(agent, &(struct memory_event){.type = EVENT_COPY, .volume = weight});
}

void sample_map(struct agent *agent, void *address, size_t size, void *old, size_t old_size)
{
    if (!process_records_memory(&agent->process))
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
    if (!process_records_memory(&agent->process))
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
