/* The GPU's events in the ring. A launch is always there before the work that it caused. */
#pragma once

#include "sampler/shared/shared.h"
#include "sampler/shared/trace.h"

/* What CUPTI itself adds to a traced launch, which the agent cannot time. See docs/gpu.md. */
#define CUPTI_LAUNCH_COST_NS 1500

#define BY_DRIVER (-1)

/* A call of the program's. Its type says what `key` is:
 *
 *   EVENT_GPU_LAUNCH                       the correlation id
 *   EVENT_GPU_BLOCK                        PyTorch's block; a free has negative `bytes`
 *   EVENT_GPU_ALLOCATE, _FREE, _UNMAP      the driver's address
 *   EVENT_GPU_CREATE, _RELEASE, _MAP       the driver's handle
 *   EVENT_GPU_FAILURE                      nothing; `bytes` were refused
 *   EVENT_GPU_CALLER                       nothing; the frames are those on which `caller` waits */
struct gpu_call_event {
    uint32_t type;
    /* NO_THREAD if the thread has no slot. */
    int32_t thread;
    /* For whom the thread is working, or NO_CALLER. */
    int16_t caller;
    /* Of PyTorch's events; BY_DRIVER in a failure that the driver tells of. */
    int8_t device;
    uint32_t depth;
    /* If not 0, it names these frames; or stands for them, in a later event that has none. */
    uint64_t signature;
    /* 0 for a call that gives memory back, which needs no thread or stack. */
    int64_t time_ns;
    uint64_t key;
    int64_t bytes;
    union {
        /* Of a block: all that PyTorch has reserved on `device`. */
        uint64_t reserved;
        /* Where a handle is mapped. */
        uint64_t address;
        /* Of a launch: as in struct gpu_state. */
        int64_t waited_ns;
    };
    struct raw_frame frames[];
};

/* `trace` may be NULL. */
static inline bool gpu_call_event_push(const struct process *process,
                                       const struct gpu_call_event *fields,
                                       const struct trace *trace)
{
    uint32_t depth = trace ? trace->depth : 0;
    struct gpu_call_event *event =
        shared_reserve(process, sizeof *event + depth * sizeof *event->frames);
    if (!event) {
        if (fields->type >= EVENT_GPU_BLOCK)
            process->shared->gpu.lost_memory = true;
        return false;
    }
    *event = *fields;
    event->depth = depth;
    if (depth)
        memcpy(event->frames, trace->frames, depth * sizeof *event->frames);
    ring_commit(event);
    return true;
}

/* Long enough to hold a step of a loop that launches too often to be traced in full. */
#define WINDOW_NS (25 * NS_PER_MS)

/* EVENT_GPU_WINDOW. Launches count from `opens_ns` until `closes_ns` or the next window. */
struct window_event {
    uint32_t type;
    /* Launches may have gone unseen before it. */
    bool follows_pause;
    /* Tracing has ended, and all its work has been delivered. */
    bool is_last;
    int64_t opens_ns, closes_ns;
    /* The untraced time after it, which it stands for too. */
    int64_t pause_ns;
};

/* EVENT_GPU_KERNEL. */
struct kernel_event {
    uint32_t type;
    int32_t slot;
    uint32_t size;
    uint8_t name[];
};

enum work_kind {
    WORK_KERNEL,
    WORK_UPLOAD,
    WORK_DOWNLOAD,
    WORK_DEVICE_COPY,
    WORK_FILL,
};

/* EVENT_GPU_WORK. */
struct work_event {
    uint32_t type, correlation;
    enum work_kind kind;
    /* A kernel's name, or NO_SLOT. */
    int32_t slot;
    /* `start_ns` is by the agent's clock. */
    int64_t start_ns, time_ns, transferred;
};
