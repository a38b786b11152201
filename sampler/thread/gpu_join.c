#include "sampler/thread/gpu_join.h"

#include "base/hash.h"
#include "sampler/thread/sampler.h"

/* The rest of the string table is kept for Python's names. */
#define MAX_NAME_BYTES (STRING_BYTES / 2)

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

static void learn_caller(struct gpu_join *join, const struct launch_event *event)
{
    __auto_type caller = &join->callers[event->caller];
    caller->depth = event->depth;
    memcpy(caller->frames, event->frames, event->depth * sizeof *event->frames);
}

/* The launching thread's own frames, if it has any, go under those of its caller. */
static uint32_t stack_under_caller(struct sampler *sampler, const struct launch_event *event)
{
    __auto_type caller = &sampler->gpu.callers[event->caller];
    struct raw_frame frames[2 * TRACE_MAX_DEPTH];
    memcpy(frames, event->frames, event->depth * sizeof *frames);
    memcpy(frames + event->depth, caller->frames, caller->depth * sizeof *frames);
    return stacks_resolve(sampler, frames, event->depth + caller->depth).id;
}

static void learn_launch(struct sampler *sampler, const struct launch_event *event)
{
    uint32_t stack = event->caller == NO_CALLER
                         ? stacks_resolve(sampler, event->frames, event->depth).id
                         : stack_under_caller(sampler, event);
    struct launch *set = set_of(&sampler->gpu, event->correlation);
    memmove(set + 1, set, (LAUNCH_WAYS - 1) * sizeof *set);
    *set = (struct launch){
        .correlation = event->correlation,
        .stack = stack ? stack : stacks_marked(sampler, 0, MARKER_NATIVE_THREADS),
        .thread =
            event->thread == NO_THREAD ? THREAD_SHORT_LIVED : watch_of(sampler, event->thread)->id,
    };
}

static struct launch launch_of(struct sampler *sampler, uint32_t correlation)
{
    const struct launch *set = set_of(&sampler->gpu, correlation);
    for (int way = 0; way < LAUNCH_WAYS; way++)
        if (set[way].stack && set[way].correlation == correlation)
            return set[way];
    return (struct launch){0, stacks_marked(sampler, 0, MARKER_OMITTED), THREAD_SHORT_LIVED};
}

static void charge_work(struct sampler *sampler, const struct work_event *work)
{
    static const char *const names[] = {
        [WORK_KERNEL] = "<other kernels>",   [WORK_UPLOAD] = "<copy to GPU>",
        [WORK_DOWNLOAD] = "<copy from GPU>", [WORK_DEVICE_COPY] = "<copy on GPU>",
        [WORK_FILL] = "<memset on GPU>",
    };
    struct launch launch = launch_of(sampler, work->correlation);
    uint32_t frame = work->slot == NO_SLOT ? 0 : sampler->gpu.kernel_frames[work->slot];
    if (!frame)
        frame = device_frame(&sampler->names, span_of(names[work->kind]));
    int64_t *totals = totals_at(sampler, stacks_under(sampler, launch.stack, frame), launch.thread);
    totals[METRIC_GPU] += work->time_ns;
    totals[METRIC_GPU_COPY] += work->transferred;
}

void join_apply(struct sampler *sampler, const void *event)
{
    uint32_t type = *(const uint32_t *)event;
    if (type == EVENT_GPU_KERNEL)
        learn_kernel(sampler, event);
    else if (type == EVENT_GPU_CALLER)
        learn_caller(&sampler->gpu, event);
    else if (type == EVENT_GPU_LAUNCH)
        learn_launch(sampler, event);
    else
        charge_work(sampler, event);
}
