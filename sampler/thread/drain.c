#include "sampler/thread/drain.h"

#include "sampler/thread/charge.h"
#include "sampler/thread/collection.h"
#include "sampler/thread/hosts.h"
#include "sampler/thread/sampler.h"

static void apply_cpu(struct sampler *sampler, const struct cpu_event *event)
{
    struct cpu_sample sample = {.event = event, .frames = (const struct raw_frame *)(event + 1)};
    sample.values = (const uintptr_t *)(sample.frames + event->depth);
    sample.memory = sample.values + event->values;
    charge_cpu(sampler, sample);
}

static void apply(struct sampler *sampler, const void *event)
{
    const struct slot_event *brief = event;
    switch ((enum event_type)brief->type) {
    case EVENT_CODE:
        codes_learn(sampler, event);
        break;
    case EVENT_CODE_GONE:
        codes_forget(&sampler->codes, brief->slot);
        break;
    case EVENT_LABEL:
        label_names_learn(&sampler->labels, event);
        break;
    case EVENT_CPU:
        apply_cpu(sampler, event);
        break;
    case EVENT_HOST:
        hosts_apply(sampler, event);
        break;
    case EVENT_FREE:
        deferred_add(sampler, &(struct memory_event){.type = EVENT_FREE,
                                                     .slot = brief->slot,
                                                     .address = brief->address});
        break;
    case EVENT_ALLOC:
    case EVENT_COPY:
    case EVENT_MAP:
    case EVENT_UNMAP:
    case EVENT_ARENA:
    case EVENT_RELEASE:
        deferred_add(sampler, event);
        break;
    case EVENT_GPU_LAUNCH:
    case EVENT_GPU_CALLER:
    case EVENT_GPU_KERNEL:
    case EVENT_GPU_WORK:
    case EVENT_GPU_WINDOW:
    case EVENT_GPU_BLOCK:
    case EVENT_GPU_ALLOCATE:
    case EVENT_GPU_FREE:
    case EVENT_GPU_CREATE:
    case EVENT_GPU_RELEASE:
    case EVENT_GPU_MAP:
    case EVENT_GPU_UNMAP:
    case EVENT_GPU_FAILURE:
        join_apply(sampler, event);
        break;
    }
}

/* After each event, since one ringful can hold more than the tables do. */
static void make_room(struct sampler *sampler)
{
    totals_make_room(sampler, 0);
    collection_make_room(sampler);
}

bool drain_events(struct sampler *sampler)
{
    struct ring *ring = &sampler->shared->ring;
    codes_before_drain(sampler);
    make_room(sampler);
    for (uint64_t end = ring->reserved; ring->consumed < end; ring_consume(ring)) {
        const void *event = ring_peek(ring);
        if (!event)
            return false;
        apply(sampler, event);
        make_room(sampler);
    }
    codes_after_drain(sampler);
    ring_rewind(ring);
    return true;
}
