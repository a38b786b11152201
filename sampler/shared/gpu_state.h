/* What the threads that take part in GPU tracing share. Idle when zeroed, as in a forked child,
 * which cannot use its parent's CUDA. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "sampler/shared/cupti_abi.h"

#define INJECTION_VARIABLE "CUDA_INJECTION64_PATH"

#define KERNEL_BITS 13
#define MAX_CALLERS 16
#define NO_CALLER (-1)

enum gpu_phase {
    GPU_IDLE,
    GPU_STARTING,
    GPU_TRACING,
    /* These say why there is no tracing. */
    GPU_NO_LIBRARY,
    GPU_REFUSED,
    GPU_TAKEN,
    GPU_YIELDED,
    GPU_ENDED,
};

enum gpu_order {
    ORDER_NONE,
    /* Deliver all records, since the process is ending. */
    ORDER_FINISH,
    /* That, and leave CUPTI to others. */
    ORDER_RELEASE,
    /* Only end the thread; another will take its place. */
    ORDER_PAUSE,
};

enum torch_state {
    TORCH_ABSENT,
    TORCH_FOUND,
    TORCH_HOOKED,
    /* It is loaded, but its allocator cannot be followed. */
    TORCH_UNHOOKED,
};

/* What tracing has cost since CUDA started, and the time to compare that with. */
struct launch_meter {
    _Atomic int64_t launches, cost_ns;
    /* Time that was traced, less the pauses in which the program did not use the device; and how
     * far that has been counted. */
    _Atomic int64_t active_ns, counted_ns;
};

/* When to trace next; the flusher thread's own. See program/gpu/windows.h. */
struct window_plan {
    /* Both 0 while every launch is traced. */
    int64_t closes_ns, next_opens_ns;
    /* When the meter was last read, and what it said; its launches as the window opened. */
    int64_t read_ns, read_cost_ns, read_active_ns, opening_launches;
    /* Sums in which the past fades. */
    double cost_ns, active_ns, traced_ns;
    int64_t costly_since_ns;
    /* Since the last window that the sampler was told of. */
    bool has_paused;
    uint64_t random;
};

/* A Python thread that has used the device, and so may have other threads work for it. */
struct caller {
    /* Its index among the threads, plus one. */
    atomic_int thread;
    /* Twice its CPU clock when it was last looked at, plus one if it was waiting for them. */
    _Atomic int64_t seen;
};

struct gpu_state {
    _Atomic enum gpu_phase phase;
    atomic_bool has_traced;
    /* The ring had no room for an event of device memory. */
    atomic_bool lost_memory;
    int64_t started_ns;
    void *subscriber;
    _Atomic enum torch_state torch;

    /* By callback id: what each of the driver's functions does. See program/gpu/driver_calls.c. */
    uint8_t roles[CALLBACK_ID_LIMIT];
    /* False between windows. */
    atomic_bool sees_launches;
    struct launch_meter meter;
    struct window_plan plan;
    /* From the sampler: what the spread of the work allows. See thread/gpu_spread.h. */
    _Atomic int64_t longest_pause_ns;
    /* When a wait last returned that the device had kept waiting. */
    _Atomic int64_t waited_ns;

    /* The flusher thread. Futex words: an enum gpu_order, and whether it has been carried out. */
    atomic_uint order, obeyed;
    pthread_t flusher;
    atomic_int flusher_tid;

    /* Buffers that CUPTI holds, those it has asked for lately, and the size of the next. */
    atomic_int buffers_out, buffers_asked;
    atomic_uint buffer_doublings;

    struct caller callers[MAX_CALLERS];
    atomic_uint callers_added;
    /* Hashes of the kernel names that the sampler has been sent. */
    _Atomic uintptr_t kernels[1 << KERNEL_BITS];
};
