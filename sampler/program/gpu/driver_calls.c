#include "sampler/program/gpu/driver_calls.h"

#include "base/clock.h"
#include "base/number.h"
#include "sampler/program/core/local.h"
#include "sampler/program/gpu/memory.h"
#include "sampler/program/gpu/origin.h"

/* A wait that took longer found the device busy. */
#define BRIEF_WAIT_NS (100 * NS_PER_US)
/* After this long without a launch, the program is doing something that tracing does not slow. */
#define LONGEST_LULL_NS (10 * NS_PER_MS)

static void count_active(struct launch_meter *meter, int64_t now_ns, int64_t most_ns)
{
    meter->active_ns +=
        number_within(now_ns - atomic_exchange(&meter->counted_ns, now_ns), 0, most_ns);
}

static void see_launch(struct process *process, const struct cupti_call *call)
{
    struct gpu_state *gpu = &process->shared->gpu;
    if (call->site != SITE_ENTER || !gpu->sees_launches)
        return;
    struct gpu_call_event event = {
        .type = EVENT_GPU_LAUNCH, .key = call->correlation, .waited_ns = gpu->waited_ns};
    gpu->meter.cost_ns += origin_push(process, &event) + CUPTI_LAUNCH_COST_NS;
    gpu->meter.launches++;
    count_active(&gpu->meter, event.time_ns, LONGEST_LULL_NS);
}

static void see_wait(struct process *process, const struct cupti_call *call)
{
    struct gpu_state *gpu = &process->shared->gpu;
    if (!local.thread)
        return;
    int64_t now_ns = clock_now();
    int64_t since_ns =
        atomic_exchange(&local.thread->gpu_wait_ns, call->site == SITE_ENTER ? now_ns : 0);
    if (call->site == SITE_ENTER || !since_ns || now_ns - since_ns < BRIEF_WAIT_NS)
        return;
    gpu->waited_ns = now_ns;
    /* What tracing costs is hidden while the device is behind. */
    if (gpu->sees_launches)
        count_active(&gpu->meter, now_ns, now_ns - since_ns + LONGEST_LULL_NS);
}

/* Even an asynchronous one waits, unless its target is pinned. That is how .item() does. */
static void see_download(struct process *process, const struct cupti_call *call)
{
    see_launch(process, call);
    see_wait(process, call);
}

/* The first row that fits a name decides, and the first of all stands for any other name. */
static const struct call_role {
    const char *name;
    void (*see)(struct process *process, const struct cupti_call *call);
    /* Any name that starts so fits, which covers later CUDA versions. Not where arguments are read.
     */
    bool is_prefix;
} roles[] = {
    {"cuLaunchHostFunc", NULL, true},
    {"cuLaunch", see_launch, true},
    {"cuGraphLaunch", see_launch, true},
    {"cuMemcpyDtoH", see_download, true},
    {"cuMemcpy", see_launch, true},
    {"cuMemset", see_launch, true},
    {"cuCtxSynchronize", see_wait, true},
    {"cuStreamSynchronize", see_wait, true},
    {"cuEventSynchronize", see_wait, true},
    {"cuMemAlloc_v2", memory_see_allocate, false},
    {"cuMemAllocManaged", memory_see_allocate, false},
    {"cuMemAllocAsync", memory_see_allocate, false},
    {"cuMemAllocFromPoolAsync", memory_see_allocate, false},
    {"cuMemAllocPitch_v2", memory_see_allocate_rows, false},
    {"cuMemCreate", memory_see_create, false},
    {"cuMemMap", memory_see_map, false},
    {"cuMemFree_v2", memory_see_free, false},
    {"cuMemFreeAsync", memory_see_free, false},
    {"cuMemRelease", memory_see_release, false},
    {"cuMemUnmap", memory_see_unmap, false},
};

static uint8_t role_of(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        size_t size = strlen(roles[i].name);
        if (strncmp(name, roles[i].name, size) == 0 &&
            (roles[i].is_prefix || !name[size] || strcmp(name + size, "_ptsz") == 0))
            return (uint8_t)i;
    }
    return 0;
}

bool driver_calls_enable(const struct cupti *cupti, struct gpu_state *gpu)
{
    bool any = false;
    const char *name;
    gpu->sees_launches = true;
    for (uint32_t id = 1; id < CALLBACK_ID_LIMIT; id++) {
        if (cupti->cuptiGetCallbackName(DOMAIN_DRIVER, id, &name) != TRACER_OK || !name)
            continue;
        const struct call_role *role = &roles[gpu->roles[id] = role_of(name)];
        if (role->see &&
            cupti->cuptiEnableCallback(1, gpu->subscriber, DOMAIN_DRIVER, id) == TRACER_OK)
            any |= role->see == see_launch;
    }
    return any;
}

void driver_calls_switch_launches(const struct cupti *cupti, struct gpu_state *gpu, bool is_on)
{
    gpu->meter.counted_ns = clock_now();
    gpu->sees_launches = is_on;
    for (uint32_t id = 1; id < CALLBACK_ID_LIMIT; id++)
        if (roles[gpu->roles[id]].see == see_launch)
            cupti->cuptiEnableCallback(is_on, gpu->subscriber, DOMAIN_DRIVER, id);
}

void driver_calls_see(struct process *process, uint32_t id, const struct cupti_call *call)
{
    if (!process->active || process->hands_off || process->shared->gpu.phase != GPU_TRACING ||
        id >= CALLBACK_ID_LIMIT)
        return;
    const struct call_role *role = &roles[process->shared->gpu.roles[id]];
    if (role->see)
        role->see(process, call);
}
