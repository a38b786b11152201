#include "sampler/shared/shared.h"

#include "base/clock.h"

/* A sample that took longer than this lost the CPU on the way. The thread's own clock would know,
 * but reading it costs as much as the sample. */
#define LONGEST_SAMPLE_NS (40 * NS_PER_US)
#define LONGEST_FRAME_NS 60

void *shared_reserve(const struct process *process, size_t size)
{
    struct shared *shared = process->shared;
    void *event = ring_reserve(&shared->ring, size);
    if (!event)
        shared->dropped++;
    if (ring_used(&shared->ring) > RING_SIZE / 4 && !process->hands_off)
        control_request_drain(&shared->control);
    return event;
}

bool shared_push_slot(struct shared *shared, struct slot_event fields)
{
    struct slot_event *event = ring_reserve(&shared->ring, sizeof *event);
    if (!event)
        return false;
    *event = fields;
    ring_commit(event);
    return true;
}

void shared_free_block(struct shared *shared, int32_t slot, uintptr_t address)
{
    bool told = shared_push_slot(shared, (struct slot_event){EVENT_FREE, slot, address});
    /* A free that went untold would look like a leak for ever. */
    address_set(shared_blocks(shared), slot, told ? ADDRESS_FREE : ADDRESS_ABANDONED);
    if (!told)
        shared->blocks_abandoned = true;
}

int64_t shared_count_overhead(struct shared *shared, int64_t start_ns, uint32_t frames)
{
    int64_t took = clock_now() - start_ns, most = LONGEST_SAMPLE_NS + frames * LONGEST_FRAME_NS;
    took = took < most ? took : most;
    shared->sampling_ns += took;
    return took;
}
