#include "sampler/program/late/leftovers.h"

#include "sampler/program/memory/sample.h"
#include "sampler/shared/code_registry.h"

static void free_abandoned(struct address_table table)
{
    for (int32_t slot = 0; slot < 1 << table.bits; slot++)
        if (table.keys[slot] == ADDRESS_ABANDONED)
            address_set(table, slot, ADDRESS_FREE);
}

/* The new sampler would not know whose they are. */
static void forget_blocks(struct agent *agent)
{
    struct address_table blocks = shared_blocks(agent->process.shared);
    for (int32_t slot = 0; slot < 1 << blocks.bits; slot++) {
        void *block = (void *)blocks.keys[slot];
        if ((uintptr_t)block > ADDRESS_ABANDONED)
            sample_settle(agent, sample_detach(agent, block), block, true);
    }
    for (uint32_t place = 0; place < 1 << BRIEF_BITS; place++) {
        void *block = (void *)brief_blocks_at(&agent->process.shared->brief, place);
        if (block)
            sample_settle(agent, sample_detach(agent, block), block, true);
    }
    free_abandoned(blocks);
}

void leftovers_clear(struct agent *agent)
{
    struct shared *shared = agent->process.shared;
    forget_blocks(agent);
    code_registry_forget_all(shared);
    free_abandoned(shared_codes(shared));
    while (ring_used(&shared->ring) && ring_peek(&shared->ring))
        ring_consume(&shared->ring);
    label_registry_forget_all(&shared->labels);
    sites_forget_pressure(&shared->sites);
    shared->handover = (struct handover){0};
    shared->ending = ENDING_NONE;
    shared->rate_lowered = shared->blocks_abandoned = shared->threads.overflowed = false;
    shared->sampling_ns = shared->agent_threads_ns = 0;
    shared->dropped = 0;
}
