#include "sampler/thread/greenlet_count.h"

#include "base/clock.h"
#include "base/number.h"
#include "python/greenlet_waits.h"
#include "sampler/shared/trace.h"
#include "sampler/thread/drain.h"
#include "sampler/thread/sampler.h"

#define GREENLETS_IN_ESTIMATE 32
#define MAX_DEBT_NS (20 * NS_PER_S)
#define OVERFLOW_NOTICE "waiting greenlets are not counted: there are too many"

static void tell(struct sampler *sampler, const char *text)
{
    struct record notice = {.type = RECORD_NOTICE,
                            .notice = {OWN_PROCESS, NOTICE_WARNING, span_of(text)}};
    if (!sampler->greenlets.told)
        sampler->greenlets.told = link_send(&sampler->link, &notice);
}

static struct py_greenlet_layout find_layout(struct greenlets *greenlets, struct py_reader *reader)
{
    struct py_greenlet_layout layout = greenlets->layout;
    size_t cursor = 0;
    for (uintptr_t address; !layout.stack && (address = greenlets_next(greenlets, &cursor));)
        layout = greenlets_layout(greenlets, reader, address);
    return layout;
}

static bool visit(struct sampler *sampler, struct py_greenlet_waits *waits,
                  struct py_reader *reader, greenlet_counter *add)
{
    size_t cursor = 0;
    for (uintptr_t address; (address = greenlets_next(&sampler->process->greenlets, &cursor));) {
        struct py_greenlet_chain chain;
        struct trace trace;
        uintptr_t frame = py_greenlet_waiting_frame(waits, reader, address, &chain);
        if (frame && trace_walk(&trace, sampler->process, &chain.reader, frame) &&
            drain_events(sampler) &&
            !add(sampler, stacks_resolve(sampler, trace.frames, trace.depth).id))
            return false;
    }
    return true;
}

/* The table is in the order of a hash, so its first few are a fair sample. */
static int64_t estimate_suspended(struct sampler *sampler)
{
    struct greenlets *greenlets = &sampler->process->greenlets;
    int64_t total = (int64_t)greenlets->count, seen = 0, suspended = 0;
    if (total <= GREENLETS_IN_ESTIMATE)
        return 0;
    struct py_reader *reader = page_reader_begin_sparse(&sampler->peer.cache);
    struct py_greenlet greenlet;
    for (size_t cursor = 0; seen < GREENLETS_IN_ESTIMATE; seen++) {
        uintptr_t address = greenlets_next(greenlets, &cursor);
        if (!py_greenlet_read(reader, greenlets->layout, address, &greenlet))
            break;
        suspended += greenlet.is_active && greenlet.frame_object;
    }
    return seen ? total * suspended / seen : 0;
}

bool greenlet_count(struct sampler *sampler, greenlet_counter *add)
{
    struct greenlets *greenlets = &sampler->process->greenlets;
    struct greenlet_count *count = &sampler->greenlets;
    if (greenlets->is_unseen || greenlets->overflowed) {
        tell(sampler, greenlets->is_unseen ? GREENLETS_UNREADABLE_NOTICE : OVERFLOW_NOTICE);
        return true;
    }
    count->estimate = estimate_suspended(sampler);
    if (!greenlets->count)
        return true;
    struct py_reader *reader = page_reader_begin_sparse(&sampler->peer.cache);
    struct py_greenlet_waits waits = {.layout = find_layout(greenlets, reader)};
    if (waits.layout.stack && !visit(sampler, &waits, reader, add))
        return false;
    count->failures = py_greenlet_waits_failed(&waits) ? count->failures + 1 : 0;
    if (count->failures == MAX_GREENLET_FAILURES)
        greenlets->is_unseen = true;
    return true;
}

/* A count of thousands stands for seconds, so when a crowd comes or goes the next is made on
 * credit. */
bool greenlet_count_is_due(struct sampler *sampler, int64_t debt_ns)
{
    const struct greenlets *greenlets = &sampler->process->greenlets;
    if (!greenlets->count || greenlets->is_unseen || greenlets->overflowed || debt_ns > MAX_DEBT_NS)
        return false;
    if (debt_ns <= 0)
        return true;
    int64_t now = estimate_suspended(sampler), before = sampler->greenlets.estimate;
    return 4 * number_min(now, before) < 3 * number_max(now, before);
}
