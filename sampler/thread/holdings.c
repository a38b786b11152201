#include "sampler/thread/holdings.h"

#include <assert.h>
#include <unistd.h>

#include "base/clock.h"
#include "sampler/thread/sampler.h"

/* More stacks can hold memory than the totals and the link have room for. */
#define RESTATING_NS (500 * NS_PER_MS)

void holdings_free(struct sampler *sampler, int32_t slot, uintptr_t address)
{
    struct block *block = &sampler->holdings.blocks[slot];
    if (!block->stack)
        return;
    type_report_free(sampler, slot);
    totals_hold(sampler, block->stack, -(int64_t)block->bytes)[METRIC_BLOCKS_FREED]++;
    resident_memory_free(sampler, slot, address);
    assert(sampler->holdings.block_count > 0);
    *block = (struct block){0};
    sampler->holdings.block_count--;
}

static void hold_block(struct sampler *sampler, const struct memory_event *event, uint32_t stack)
{
    holdings_free(sampler, event->slot, 0);
    sampler->holdings.blocks[event->slot] =
        (struct block){.stack = stack,
                       .residence = resident_memory_hold(sampler, event, stack),
                       .bytes = event->held};
    type_report_hold(sampler, event);
    sampler->holdings.block_count++;
    totals_hold(sampler, stack, (int64_t)event->held)[METRIC_BLOCKS_BORN]++;
}

static void hold_mapping(struct sampler *sampler, struct range range, uint32_t stack)
{
    struct holdings *holdings = &sampler->holdings;
    if (holdings->mapping_count == MAX_MAPPINGS) {
        sampler->shared->dropped++;
        return;
    }
    holdings->mappings[holdings->mapping_count++] = (struct mapping){range, stack};
    totals_hold(sampler, stack, (int64_t)(range.end - range.start))[METRIC_BLOCKS_BORN]++;
}

/* A mapping can lose any part, which leaves up to two. True if any was held. */
static bool unmap(struct sampler *sampler, uintptr_t address, size_t size)
{
    struct holdings *holdings = &sampler->holdings;
    size_t page = getpagesize();
    struct range gone = {address, (address + size + page - 1) & -page};
    bool any = false;
    for (size_t i = holdings->mapping_count; size && i-- > 0;) {
        struct mapping mapping = holdings->mappings[i];
        struct range held = mapping.range;
        if (held.start >= gone.end || held.end <= gone.start)
            continue;
        any = true;
        holdings->mappings[i] = holdings->mappings[--holdings->mapping_count];
        totals_hold(sampler, mapping.stack,
                    -(int64_t)(held.end - held.start))[METRIC_BLOCKS_FREED]++;
        if (held.start < gone.start)
            hold_mapping(sampler, (struct range){held.start, gone.start}, mapping.stack);
        if (held.end > gone.end)
            hold_mapping(sampler, (struct range){gone.end, held.end}, mapping.stack);
    }
    return any;
}

static uint32_t stack_of(struct sampler *sampler, const struct memory_event *event,
                         const struct watch *watch, uint32_t host)
{
    uint32_t stack =
        signed_stacks_resolve(sampler, event->signature, event->frames, event->depth) ?: host;
    if (stack)
        return totals_memory_stack(sampler, stack);
    return watch ? watch_frameless_stack(sampler, watch)
                 : stacks_marked(sampler, 0, MARKER_NATIVE_THREADS);
}

/* One that is not held and stays in place keeps its pages' owners, and loses only its end. */
static struct block_range range_left(const struct memory_event *event, bool stays)
{
    size_t kept = stays ? event->size - event->volume : 0;
    return (struct block_range){event->old_address + kept, event->old_size - kept};
}

void holdings_apply(struct sampler *sampler, const struct memory_event *event, uint32_t host)
{
    if (event->type == EVENT_UNMAP) {
        resident_memory_unmap(sampler, (struct block_range){event->address, event->size});
        unmap(sampler, event->address, event->size);
        return;
    }
    bool is_held = !event->old_address || unmap(sampler, event->old_address, event->old_size);
    bool stays = !is_held && event->address == event->old_address;
    resident_memory_unmap(sampler, range_left(event, stays));
    if (stays)
        return;
    const struct watch *watch =
        event->thread == NO_THREAD ? NULL : watch_of(sampler, event->thread);
    uint32_t stack = stack_of(sampler, event, watch, host);
    /* Pages that move cause no fault, so no sample would claim them. */
    if (!is_held) {
        resident_memory_hold(sampler, event, stack);
        return;
    }
    int64_t *totals = totals_at(sampler, stack, watch ? watch->id : THREAD_SHORT_LIVED);
    int64_t volume = (int64_t)event->volume * (event->signature ? event->times : 1);
    totals[event->type == EVENT_COPY ? METRIC_COPY : METRIC_ALLOC] += volume;
    if (event->python)
        totals[METRIC_PYTHON_ALLOC] += volume;
    if (event->type == EVENT_MAP) {
        hold_mapping(sampler, (struct range){event->address, event->address + event->held}, stack);
        resident_memory_hold(sampler, event, stack);
    } else if (event->type == EVENT_ALLOC && event->slot != NO_SLOT) {
        hold_block(sampler, event, stack);
    }
}

void holdings_reclaim(struct sampler *sampler)
{
    /* The block's own event may still be in the ring; then its slot waits for another pass. */
    if (sampler->interpreter->is_finalizing() ||
        !atomic_exchange(&sampler->shared->blocks_abandoned, false))
        return;
    deferred_flush(sampler);
    for (int32_t slot = 0; slot < 1 << BLOCK_BITS; slot++) {
        if (sampler->shared->blocks[slot] != ADDRESS_ABANDONED)
            continue;
        if (!sampler->holdings.blocks[slot].stack) {
            sampler->shared->blocks_abandoned = true;
            continue;
        }
        holdings_free(sampler, slot, 0);
        address_set(shared_blocks(sampler->shared), slot, ADDRESS_FREE);
    }
}

void holdings_restate(struct sampler *sampler)
{
    struct holdings *holdings = &sampler->holdings;
    int64_t deadline_ns = clock_now() + RESTATING_NS;
    totals_forget_live(&sampler->totals);
    sampler->types.out_of_step = true;
    for (size_t slot = 0; slot < COUNT_OF(holdings->blocks); slot++) {
        struct block block = holdings->blocks[slot];
        if (block.stack)
            totals_hold(sampler, block.stack, (int64_t)block.bytes);
        if (block.residence == RESIDENCE_BY_WEIGHT)
            totals_reside(sampler, block.stack,
                          unwritten_counted(&sampler->resident.unwritten, (int32_t)slot,
                                            (int64_t)block.bytes));
        totals_make_room(sampler, deadline_ns);
    }
    for (size_t i = 0; i < holdings->mapping_count; i++) {
        struct mapping mapping = holdings->mappings[i];
        totals_hold(sampler, mapping.stack, (int64_t)(mapping.range.end - mapping.range.start));
        totals_make_room(sampler, deadline_ns);
    }
    gpu_memory_restate(sampler, deadline_ns);
    resident_memory_restate(sampler, deadline_ns);
}
