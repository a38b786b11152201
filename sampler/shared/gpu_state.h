/* What the threads that take part in GPU tracing share. Idle when zeroed, as in a forked child,
 * which cannot use its parent's CUDA. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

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

/* A Python thread that has launched work, and so may call for a backward pass. */
struct caller {
    /* Its index among the threads, plus one. */
    atomic_int thread;
    /* Twice its CPU clock when it was last looked at, plus one if it was in a backward pass. */
    _Atomic int64_t seen;
};

struct gpu_state {
    _Atomic enum gpu_phase phase;
    atomic_bool has_traced;
    void *subscriber;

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
