#include "sampler/program/gpu/memory.h"

#include "sampler/program/core/local.h"
#include "sampler/program/gpu/origin.h"

/* What the program held as it ended is what counts, so teardown goes unrecorded. */
static void push(struct process *process, struct gpu_call_event *event, bool has_origin)
{
    if (process->interpreter.is_finalizing())
        return;
    if (has_origin) {
        origin_push(process, event);
        return;
    }
    struct aside aside = local_step_aside();
    gpu_call_event_push(process, event, NULL);
    local_step_back(aside);
}

void memory_see_block(struct process *process, struct gpu_call_event *event)
{
    if (process->active && !process->hands_off && process->shared->gpu.torch == TORCH_HOOKED &&
        event->bytes)
        push(process, event, event->bytes > 0);
}

static void take(struct process *process, const struct cupti_call *call, enum event_type type,
                 struct driver_allocate wanted)
{
    struct gpu_call_event event = {.type = type, .bytes = (int64_t)(wanted.size & INT64_MAX)};
    if (*call->result == DRIVER_OK && event.bytes) {
        event.key = *wanted.key;
        push(process, &event, true);
    }
    if (*call->result == DRIVER_OUT_OF_MEMORY) {
        event.type = EVENT_GPU_FAILURE;
        event.device = BY_DRIVER;
        push(process, &event, true);
    }
}

void memory_see_allocate(struct process *process, const struct cupti_call *call)
{
    if (call->site != SITE_ENTER)
        take(process, call, EVENT_GPU_ALLOCATE, *(const struct driver_allocate *)call->arguments);
}

void memory_see_allocate_rows(struct process *process, const struct cupti_call *call)
{
    const struct driver_allocate_rows *rows = call->arguments;
    if (call->site == SITE_ENTER)
        return;
    size_t pitch = *call->result == DRIVER_OK ? *rows->pitch : rows->width;
    take(process, call, EVENT_GPU_ALLOCATE,
         (struct driver_allocate){rows->key, pitch * rows->height});
}

void memory_see_create(struct process *process, const struct cupti_call *call)
{
    const struct driver_create *create = call->arguments;
    if (call->site != SITE_ENTER &&
        (*call->result != DRIVER_OK || create->properties->location == LOCATION_DEVICE))
        take(process, call, EVENT_GPU_CREATE, create->allocate);
}

void memory_see_map(struct process *process, const struct cupti_call *call)
{
    const struct driver_map *map = call->arguments;
    if (call->site != SITE_ENTER && *call->result == DRIVER_OK)
        push(process,
             &(struct gpu_call_event){
                 .type = EVENT_GPU_MAP, .key = map->handle, .address = map->key},
             false);
}

/* As the call begins: once it is made, another thread can be given the same address. */
static void give_back(struct process *process, const struct cupti_call *call, enum event_type type)
{
    const struct driver_map *map = call->arguments;
    size_t size = type == EVENT_GPU_UNMAP ? map->size & INT64_MAX : 0;
    if (call->site == SITE_ENTER && map->key)
        push(process,
             &(struct gpu_call_event){.type = type, .key = map->key, .bytes = (int64_t)size},
             false);
}

void memory_see_free(struct process *process, const struct cupti_call *call)
{
    give_back(process, call, EVENT_GPU_FREE);
}

void memory_see_release(struct process *process, const struct cupti_call *call)
{
    give_back(process, call, EVENT_GPU_RELEASE);
}

void memory_see_unmap(struct process *process, const struct cupti_call *call)
{
    give_back(process, call, EVENT_GPU_UNMAP);
}
