#include "sampler/thread/loop_block.h"

#include "sampler/thread/definitions.h"
#include "sampler/thread/sampler.h"
#include "sampler/thread/thread_report.h"

void loop_block_see(struct sampler *sampler, struct watch *watch, struct loop_sample sample)
{
    if (!event_loop_continues(&watch->loop_block, sample))
        loop_block_end(sampler, watch);
    event_loop_see(&watch->loop_block, sample);
}

void loop_block_extend(struct watch *watch, int64_t now_ns)
{
    event_loop_extend(&watch->loop_block, watch->account.wait_stack, now_ns);
}

void loop_block_report(struct sampler *sampler, struct watch *watch)
{
    struct loop_block *block = &watch->loop_block;
    int64_t seen = event_loop_news(block);
    if (!seen || !define_stack(sampler, block->stack))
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
