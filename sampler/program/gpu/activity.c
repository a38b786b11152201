#include "sampler/program/gpu/activity.h"

#include "base/clock.h"
#include "base/hash.h"
#include "sampler/program/core/local.h"
#include "sampler/shared/gpu_events.h"
#include "sampler/shared/real.h"

#define MIN_BUFFER_SIZE ((size_t)8 << 10)
#define MAX_DOUBLINGS 7
#define MANY_BUFFERS 4
#define MAX_NAME_SIZE 4096

bool activity_switch(const struct cupti *cupti, bool is_on)
{
    static const uint32_t kinds[] = {KIND_KERNEL, KIND_COPY, KIND_PEER_COPY, KIND_FILL};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (!is_on)
            cupti->cuptiActivityDisable(kinds[i]);
        else if (cupti->cuptiActivityEnable(kinds[i]) != TRACER_OK && kinds[i] == KIND_KERNEL)
            return false;
    return true;
}

/* By malloc, since a profiler that takes over would give a stray one to free. */
void activity_give_buffer(struct gpu_state *gpu, uint8_t **buffer, size_t *size)
{
    size_t wanted = MIN_BUFFER_SIZE << gpu->buffer_doublings;
    *buffer = real.malloc(wanted);
    *size = *buffer ? wanted : 0;
    gpu->buffers_out += *buffer != NULL;
    gpu->buffers_asked++;
}

void activity_pace(struct gpu_state *gpu)
{
    int asked = atomic_exchange(&gpu->buffers_asked, 0);
    if (!asked && gpu->buffer_doublings)
        gpu->buffer_doublings--;
    for (; asked > MANY_BUFFERS && gpu->buffer_doublings < MAX_DOUBLINGS; asked /= 2)
        gpu->buffer_doublings++;
}

/* By its text: the pointer is good only for as long as the kernel's module is loaded. */
static int32_t kernel_slot(const struct process *process, const char *text)
{
    if (!text || !*text)
        return NO_SLOT;
    struct span name = {(const uint8_t *)text, strnlen(text, MAX_NAME_SIZE)};
    struct address_table table = {process->shared->gpu.kernels, KERNEL_BITS};
    uintptr_t key = hash_span(name) | (ADDRESS_ABANDONED << 1);
    int32_t slot = address_find(table, key);
    if (slot != NO_SLOT || (slot = address_claim(table, key)) == NO_SLOT)
        return slot;
    struct kernel_event *event = shared_reserve(process, sizeof *event + name.size);
    if (event) {
        *event = (struct kernel_event){EVENT_GPU_KERNEL, slot, name.size};
        memcpy(event->name, name.data, name.size);
        ring_commit(event);
    }
    address_set(table, slot, event ? key : ADDRESS_FREE);
    return event ? slot : NO_SLOT;
}

static enum work_kind copy_kind(uint8_t direction)
{
    if (direction == COPY_HOST_TO_DEVICE || direction == COPY_HOST_TO_ARRAY)
        return WORK_UPLOAD;
    if (direction == COPY_DEVICE_TO_HOST || direction == COPY_ARRAY_TO_HOST)
        return WORK_DOWNLOAD;
    return WORK_DEVICE_COPY;
}

/* False for what is not work on a device. */
static bool identify(const struct process *process, const struct cupti_activity *activity,
                     struct work_event *work)
{
    switch (activity->kind) {
    case KIND_KERNEL:
        work->kind = WORK_KERNEL;
        work->correlation = ((const struct cupti_kernel *)activity)->correlation;
        work->slot = kernel_slot(process, ((const struct cupti_kernel *)activity)->name);
        return true;
    case KIND_COPY:
        work->kind = copy_kind(activity->direction);
        work->correlation = ((const struct cupti_copy *)activity)->correlation;
        work->transferred = work->kind == WORK_DEVICE_COPY ? 0 : activity->bytes & INT64_MAX;
        return activity->direction != COPY_HOST_TO_HOST;
    case KIND_PEER_COPY:
        work->kind = WORK_DEVICE_COPY;
        work->correlation = ((const struct cupti_peer_copy *)activity)->correlation;
        return true;
    case KIND_FILL:
        work->kind = WORK_FILL;
        work->correlation = ((const struct cupti_copy *)activity)->correlation;
        return true;
    default:
        return false;
    }
}

static void push_work(const struct process *process, const struct cupti_activity *activity,
                      uint64_t clock_offset_ns)
{
    struct work_event work = {.type = EVENT_GPU_WORK, .slot = NO_SLOT};
    if (!identify(process, activity, &work))
        return;
    /* Work that was unfinished at a forced flush, or could not be timed, lacks one or both. */
    if (activity->start_ns && activity->end_ns > activity->start_ns)
        work.time_ns = (activity->end_ns - activity->start_ns) & INT64_MAX;
    work.start_ns = (int64_t)(activity->start_ns + clock_offset_ns);
    /* A flush can bring more than the ring holds. */
    if (ring_used(&process->shared->ring) > RING_SIZE / 2)
        control_request(&process->shared->control, REQUEST_DRAIN);
    struct work_event *event = shared_reserve(process, sizeof *event);
    if (event) {
        *event = work;
        ring_commit(event);
    }
}

void activity_take_buffer(const struct process *process, const struct cupti *cupti, void *context,
                          uint32_t stream, uint8_t *buffer, size_t filled)
{
    struct aside aside = local_step_aside();
    void *record = NULL;
    uint64_t cupti_ns = 0;
    cupti->cuptiGetTimestamp(&cupti_ns);
    uint64_t clock_offset_ns = clock_now() - cupti_ns;
    while (process->active && !process->hands_off && process->shared->gpu.has_traced && filled &&
           cupti->cuptiActivityGetNextRecord(buffer, filled, &record) == TRACER_OK)
        push_work(process, record, clock_offset_ns);
    size_t dropped = 0;
    if (cupti->cuptiActivityGetNumDroppedRecords(context, stream, &dropped) == TRACER_OK)
        process->shared->dropped += dropped;
    process->shared->gpu.buffers_out -= buffer != NULL;
    real.free(buffer);
    local_step_back(aside);
}
