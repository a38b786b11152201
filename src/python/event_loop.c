#include "python/event_loop.h"

#include "base/clock.h"

#define THRESHOLD_NS (100 * NS_PER_MS)

bool event_loop_owns(struct span file)
{
    return memmem(file.data, file.size, "/asyncio/", strlen("/asyncio/"));
}

bool event_loop_enters(struct span file, struct span function)
{
    return span_ends_with(function, "run") && (span_ends_with(file, "/asyncio/events.py") ||
                                               span_ends_with(file, "/asyncio/runners.py"));
}

void event_loop_extend(struct loop_block *block, uint32_t stack, int64_t time_ns)
{
    if (!block->turn)
        return;
    int64_t weight = time_ns > block->last_ns ? time_ns - block->last_ns : 0;
    block->last_ns += weight;
    block->lead_ns += stack == block->stack ? weight : -weight;
    if (block->lead_ns < 0) {
        block->stack = stack;
        block->lead_ns = -block->lead_ns;
    }
}

static bool in_callback(struct loop_sample sample)
{
    return sample.turn && (sample.in_callback || sample.coroutine);
}

bool event_loop_continues(const struct loop_block *block, struct loop_sample sample)
{
    return in_callback(sample) && block->turn == sample.turn &&
           block->coroutine == sample.coroutine;
}

void event_loop_see(struct loop_block *block, struct loop_sample sample)
{
    if (!in_callback(sample))
        return;
    if (!block->turn)
        *block = (struct loop_block){
            .turn = sample.turn,
            .coroutine = sample.coroutine,
            .first_ns = sample.time_ns,
            .last_ns = sample.time_ns,
            .stack = sample.stack,
        };
    event_loop_extend(block, sample.stack, sample.time_ns);
}

int64_t event_loop_news(const struct loop_block *block)
{
    int64_t seen = block->last_ns - block->first_ns;
    return seen < THRESHOLD_NS || seen == block->reported_ns ? 0 : seen;
}
