#include "sampler/thread/gpu_join.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/number.h"
#include "sampler/thread/sampler.h"

/* The rest of the string table is kept for Python's names. */
#define MAX_NAME_BYTES (STRING_BYTES / 2)
/* PyTorch tells of a block at once when it has got a pool from the driver. */
#define POOL_PATIENCE_NS (200 * NS_PER_MS)
/* Some launches never have a record, as when a graph is captured. */
#define RECORD_PATIENCE_NS (10 * NS_PER_S)

static struct launch *set_of(struct gpu_join *join, uint32_t correlation)
{
    return join->launches[hash_word(correlation) % LAUNCH_SETS];
}

static uint32_t device_frame(struct names *names, struct span name)
{
    return names_frame(names, (struct frame){.kind = FRAME_DEVICE,
                                             .file = names_string(names, span_of(DEVICE_FILE)),
                                             .function = names_string(names, name)});
}

static void learn_kernel(struct sampler *sampler, const struct kernel_event *event)
{
    if ((sampler->gpu.name_bytes += event->size) <= MAX_NAME_BYTES)
        sampler->gpu.kernel_frames[event->slot] =
            device_frame(&sampler->names, (struct span){event->name, event->size});
}

static void learn_caller(struct gpu_join *join, const struct gpu_call_event *event)
{
    __auto_type caller = &join->callers[event->caller];
    caller->depth = event->depth;
    memcpy(caller->frames, event->frames, event->depth * sizeof *event->frames);
}

/* The launching thread's own frames, if it has any, go under those of its caller. */
static uint32_t stack_under_caller(struct sampler *sampler, const struct gpu_call_event *event)
{
    __auto_type caller = &sampler->gpu.callers[event->caller];
    struct raw_frame frames[2 * TRACE_MAX_DEPTH];
    memcpy(frames, event->frames, event->depth * sizeof *frames);
    memcpy(frames + event->depth, caller->frames, caller->depth * sizeof *frames);
    return stacks_resolve(sampler, frames, event->depth + caller->depth).id;
}

static uint32_t stack_of(struct sampler *sampler, const struct gpu_call_event *event)
{
    uint32_t stack =
        event->caller != NO_CALLER
            ? stack_under_caller(sampler, event)
            : signed_stacks_resolve(sampler, event->signature, event->frames, event->depth);
    return stack ?: stacks_marked(sampler, 0, MARKER_NATIVE_THREADS);
}

static void learn_launch(struct sampler *sampler, const struct gpu_call_event *event)
{
    struct gpu_windows *windows = &sampler->gpu_windows;
    struct window *resumed = gpu_windows_resumed(windows, windows->latest);
    if (!resumed->launched_ns) {
        resumed->launched_ns = event->time_ns;
        resumed->waited_ns = event->waited_ns;
    }
    uint32_t stack = stack_of(sampler, event);
    int host = event->caller == NO_CALLER ? event->thread
                                          : sampler->shared->gpu.callers[event->caller].thread - 1;
    struct launch *set = set_of(&sampler->gpu, (uint32_t)event->key);
    memmove(set + 1, set, (LAUNCH_WAYS - 1) * sizeof *set);
    *set = (struct launch){
        .correlation = (uint32_t)event->key,
        .thread = watch_id_of(sampler, event->thread),
        .stack = stack,
        .window = windows->latest,
        .trail = gpu_trail_add_launch(sampler, host, stack, event->time_ns),
        .counts = event->time_ns < gpu_windows_end_of(windows, windows->latest) &&
                  event->time_ns >= gpu_windows_get(windows, windows->latest)->opens_ns,
    };
    struct gpu_join *join = &sampler->gpu;
    if (!set->counts)
        return;
    set->stretch = gpu_spread_place(&join->spread, event->time_ns,
                                    gpu_windows_get(windows, windows->latest)->opens_ns);
    join->awaited[join->awaited_count % MAX_AWAITED].correlation = set->correlation;
    join->awaited[join->awaited_count++ % MAX_AWAITED].time_ns = event->time_ns;
    join->first_awaited += join->awaited_count - join->first_awaited > MAX_AWAITED;
}

static struct launch *find_launch(struct gpu_join *join, uint32_t correlation)
{
    struct launch *set = set_of(join, correlation);
    for (int way = 0; way < LAUNCH_WAYS; way++)
        if (set[way].stack && set[way].correlation == correlation)
            return &set[way];
    return NULL;
}

static struct launch launch_of(struct sampler *sampler, uint32_t correlation)
{
    struct launch *launch = find_launch(&sampler->gpu, correlation);
    if (!launch)
        return (struct launch){.thread = THREAD_SHORT_LIVED,
                               .stretch = sampler->gpu.spread.latest,
                               .stack = OMITTED_STACK,
                               .window = sampler->gpu_windows.latest,
                               .trail = sampler->gpu_idle.trail,
                               .counts = true};
    launch->has_record = true;
    return *launch;
}

static int64_t oldest_awaited(struct sampler *sampler, int64_t now_ns)
{
    struct gpu_join *join = &sampler->gpu;
    for (; join->first_awaited < join->awaited_count; join->first_awaited++) {
        __auto_type oldest = join->awaited[join->first_awaited % MAX_AWAITED];
        const struct launch *launch = find_launch(join, oldest.correlation);
        bool is_passed = sampler->gpu_idle.newest_start_ns > oldest.time_ns &&
                         now_ns - oldest.time_ns > RECORD_PATIENCE_NS;
        if (launch && !launch->has_record && !is_passed)
            return oldest.time_ns;
    }
    return now_ns;
}

static void time_work(struct sampler *sampler, const struct work_event *work, struct launch launch)
{
    struct gpu_windows *windows = &sampler->gpu_windows;
    if (!work->time_ns)
        return;
    struct window *resumed = gpu_windows_resumed(windows, launch.window);
    if (launch.stack != OMITTED_STACK)
        resumed->started_ns = number_min(resumed->started_ns ?: INT64_MAX, work->start_ns);
    gpu_idle_add(sampler,
                 (struct device_work){work->start_ns, number_add(work->start_ns, work->time_ns),
                                      launch.trail, sampler->gpu_trails[launch.trail].thread});
}

static void charge_work(struct sampler *sampler, const struct work_event *work)
{
    static const char *const names[] = {
        [WORK_KERNEL] = "<other kernels>",   [WORK_UPLOAD] = "<copy to GPU>",
        [WORK_DOWNLOAD] = "<copy from GPU>", [WORK_DEVICE_COPY] = "<copy on GPU>",
        [WORK_FILL] = "<memset on GPU>",
    };
    struct launch launch = launch_of(sampler, work->correlation);
    time_work(sampler, work, launch);
    if (!launch.counts)
        return;
    gpu_spread_add(&sampler->gpu.spread, launch.stretch, work->time_ns);
    uint32_t frame = work->slot == NO_SLOT ? 0 : sampler->gpu.kernel_frames[work->slot];
    if (!frame)
        frame = device_frame(&sampler->names, span_of(names[work->kind]));
    struct gpu_charge charge = {stacks_under(sampler, launch.stack, frame),
                                launch.thread,
                                launch.window,
                                METRIC_GPU,
                                work->time_ns,
                                0};
    gpu_windows_charge(sampler, charge);
    charge.metric = METRIC_GPU_COPY;
    charge.amount = work->transferred;
    gpu_windows_charge(sampler, charge);
}

void join_apply(struct sampler *sampler, const void *event)
{
    const struct gpu_call_event *call = event;
    switch (call->type) {
    case EVENT_GPU_KERNEL:
        learn_kernel(sampler, event);
        break;
    case EVENT_GPU_CALLER:
        learn_caller(&sampler->gpu, call);
        break;
    case EVENT_GPU_LAUNCH:
        learn_launch(sampler, call);
        break;
    case EVENT_GPU_WORK:
        charge_work(sampler, event);
        break;
    case EVENT_GPU_WINDOW:
        gpu_windows_open(&sampler->gpu_windows, event);
        break;
    default:
        gpu_memory_apply(sampler, call, call->time_ns ? stack_of(sampler, call) : 0);
    }
}

void join_settle(struct sampler *sampler, int64_t now_ns, bool is_last)
{
    if (sampler->shared->gpu.phase == GPU_IDLE)
        return;
    gpu_memory_settle(sampler, is_last ? INT64_MAX : now_ns - POOL_PATIENCE_NS);
    gpu_idle_advance(sampler, oldest_awaited(sampler, now_ns), now_ns);
    gpu_windows_settle(sampler, now_ns);
    struct gpu_state *gpu = &sampler->shared->gpu;
    int64_t age_ns = now_ns - gpu->started_ns;
    if (gpu->phase == GPU_TRACING)
        gpu->longest_pause_ns = gpu_spread_longest_pause(
            &sampler->gpu.spread, age_ns,
            age_ns - gpu_windows_untraced_ns(&sampler->gpu_windows, now_ns));
}

int64_t join_follow(struct sampler *sampler, int64_t now_ns)
{
    const struct gpu_state *gpu = &sampler->shared->gpu;
    return gpu->phase == GPU_TRACING && gpu->sees_launches ? gpu_trail_follow(sampler, now_ns)
                                                           : INT64_MAX;
}

void join_each_stack(struct sampler *sampler,
                     void (*visit)(void *context, uint32_t stack, bool has_time), void *context)
{
    if (sampler->shared->gpu.phase == GPU_IDLE)
        return;
    for (size_t set = 0; set < LAUNCH_SETS; set++)
        for (size_t way = 0; way < LAUNCH_WAYS; way++)
            visit(context, sampler->gpu.launches[set][way].stack, true);
    for (size_t i = 0; i < MAX_FORECASTS; i++)
        visit(context, sampler->gpu_windows.forecasts[i].stack, true);
    for (const struct trail *trail = sampler->gpu_trails; trail < sampler->gpu_trails + MAX_TRAILS;
         trail++)
        for (uint64_t step = trail->first; step < trail->count; step++)
            visit(context, trail->steps[step % TRAIL_STEPS].stack, true);
    const struct gpu_memory *memory = &sampler->gpu_memory;
    for (size_t slot = 0; slot < memory->slots; slot++)
        visit(context, memory->blocks[slot].stack, false);
    for (size_t i = 0; i < memory->allocation_count; i++)
        visit(context, memory->allocations[i].stack, false);
}
