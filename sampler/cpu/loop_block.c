#include "sampler/cpu/loop_block.h"

#include "base/clock.h"
#include "sampler/sampler.h"
#include "sampler/stream/definitions.h"
#include "sampler/stream/thread_report.h"

#define THRESHOLD_NS (100 * NS_PER_MS)

static void vote(struct loop_block *block, uint32_t stack, int64_t time_ns)
{
    int64_t weight = time_ns > block->last_ns ? time_ns - block->last_ns : 0;
    block->last_ns += weight;
    block->lead_ns += stack == block->stack ? weight : -weight;
    if (block->lead_ns < 0) {
        block->stack = stack;
        block->lead_ns = -block->lead_ns;
    }
}

void loop_block_see(struct sampler *sampler, struct watch *watch, struct loop_sighting sighting)
{
    struct loop_block *block = &watch->loop_block;
    bool in_callback = sighting.turn && (sighting.in_callback || sighting.coroutine);
    if (!in_callback || block->turn != sighting.turn || block->coroutine != sighting.coroutine)
        loop_block_end(sampler, watch);
    if (!in_callback)
        return;
    if (!block->turn)
        *block = (struct loop_block){
            .turn = sighting.turn,
            .coroutine = sighting.coroutine,
            .first_ns = sighting.time_ns,
            .last_ns = sighting.time_ns,
            .stack = sighting.stack,
        };
    vote(block, sighting.stack, sighting.time_ns);
}

void loop_block_extend(struct watch *watch, int64_t now_ns)
{
    if (watch->loop_block.turn)
        vote(&watch->loop_block, watch->wait_stack, now_ns);
}

void loop_block_report(struct sampler *sampler, struct watch *watch)
{
    struct loop_block *block = &watch->loop_block;
    int64_t seen = block->last_ns - block->first_ns;
    if (seen < THRESHOLD_NS || seen == block->reported_ns || !define_stack(sampler, block->stack))
        return;
    struct record record = {
        .type = RECORD_LOOP_BLOCK,
        .loop_block = {.process = OWN_PROCESS,
                       .thread = thread_report_id(&sampler->watches, watch->id),
                       .stack = block->stack,
                       .start_ns = block->first_ns,
                       .duration_ns = seen},
    };
    if (link_send(&sampler->link, &record))
        block->reported_ns = seen;
}

void loop_block_end(struct sampler *sampler, struct watch *watch)
{
    loop_block_report(sampler, watch);
    watch->loop_block = (struct loop_block){0};
}
