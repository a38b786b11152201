#include "sampler/shared/shared.h"

void *shared_reserve(size_t size)
{
    struct shared *shared = agent.shared;
    void *event = ring_reserve(&shared->ring, size);
    if (!event)
        shared->dropped++;
    if (ring_used(&shared->ring) > RING_SIZE / 4)
        control_hurry();
    return event;
}

bool shared_push_slot(enum event_type type, int32_t slot)
{
    struct slot_event *event = ring_reserve(&agent.shared->ring, sizeof *event);
    if (!event)
        return false;
    *event = (struct slot_event){type, slot};
    ring_commit(event);
    return true;
}
