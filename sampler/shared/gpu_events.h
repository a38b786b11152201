/* The GPU's events in the ring. A launch is always there before the work that it caused. */
#pragma once

#include "sampler/shared/shared.h"
#include "sampler/shared/trace.h"

/* EVENT_GPU_LAUNCH; or EVENT_GPU_CALLER, with the stack on which `caller` waits. */
struct launch_event {
    uint32_t type, correlation;
    /* NO_THREAD if the thread has no slot. */
    int32_t thread;
    /* For whose backward pass the thread is working, or NO_CALLER. */
    int32_t caller;
    uint32_t depth;
    struct raw_frame frames[];
};

static inline void launch_event_push(const struct process *process,
                                     const struct launch_event *fields, const struct trace *trace)
{
    size_t size = trace->depth * sizeof *trace->frames;
    struct launch_event *event = shared_reserve(process, sizeof *event + size);
    if (!event)
        return;
    *event = *fields;
    event->depth = trace->depth;
    memcpy(event->frames, trace->frames, size);
    ring_commit(event);
}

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
    int64_t time_ns, transferred;
};
