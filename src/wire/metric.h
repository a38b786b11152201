/* What a delta can carry. The numbers are part of the stream: only append. */
#pragma once

enum metric {
    /* CPU time, in nanoseconds. */
    METRIC_PYTHON,
    METRIC_NATIVE,
    METRIC_SYSTEM,
    /* How many CPU samples that time rests on. */
    METRIC_SAMPLES,
    /* The part of the CPU time spent holding the GIL. */
    METRIC_GIL_HELD,

    /* Bytes. */
    METRIC_ALLOC,
    METRIC_PYTHON_ALLOC,
    METRIC_COPY,

    /* The change in bytes held, which can be negative. This metric and the four after it
     * belong to a process, not to a thread: they come with THREAD_NONE. */
    METRIC_LIVE,
    /* Not sums. Both are relative to the stack's live bytes as the interval began: the highest
     * they rose, and where they stood when the whole process was at its highest. */
    METRIC_LIVE_RISE,
    METRIC_LIVE_AT_PEAK,
    /* Sampled blocks that were allocated, and those freed: the evidence for a leak. */
    METRIC_BLOCKS_BORN,
    METRIC_BLOCKS_FREED,

    /* Time off the CPU, in nanoseconds. */
    METRIC_WAIT_IO,
    METRIC_WAIT_SLEEP,
    METRIC_WAIT_LOCK,
    METRIC_WAIT_GIL,
    METRIC_WAIT_RUNNABLE,

    /* The part of the CPU time spent collecting garbage. */
    METRIC_GC,
    /* Nanoseconds that asyncio tasks spent suspended on this stack. Not a thread's time. */
    METRIC_TASK_WAIT,
    /* Device nanoseconds, and bytes moved between host and device. */
    METRIC_GPU,
    METRIC_GPU_COPY,

    /* From a collector only, on stack 0, made from status records: the change in resident bytes,
     * and the agent's own CPU time. */
    METRIC_RSS,
    METRIC_OVERHEAD,

    /* The change in resident bytes that the stack caused by touching pages. This metric and the
     * three after it come with THREAD_NONE, and all but the rise can be negative. */
    METRIC_RESIDENT,
    /* The part of that whose frees are not seen: it leaves when its pages go back to the system. */
    METRIC_FIRST_TOUCHED,
    /* Not a sum: the highest that METRIC_RESIDENT rose within the interval. */
    METRIC_RESIDENT_RISE,
    /* From a collector only: the change in what the stack held when the tree's RSS was highest. */
    METRIC_AT_PEAK,
    METRIC_FIRST_TOUCHED_AT_PEAK,
    /* From a collector only, on stack 0: changes in the parts of METRIC_RSS that are on no line.
     * The oldest process's shared pages count as its libraries'. */
    METRIC_RSS_SHARED,
    METRIC_RSS_LIBRARY,
    METRIC_RSS_KEPT,

    /* On a stack that ends in a label: calls that were counted; calls that samples saw; and those
     * that they saw more than once. */
    METRIC_CALLS,
    METRIC_CALLS_SEEN,
    METRIC_CALLS_SEEN_AGAIN,

    /* The part of the CPU time spent spinning for a device. */
    METRIC_GPU_WAIT,
    /* Nanoseconds that the launching thread was on this stack while the process's devices had
     * nothing to do, and while they had work. */
    METRIC_GPU_IDLE,
    METRIC_GPU_BUSY,
    /* As METRIC_LIVE and the four after it, for device memory. Every block counts. */
    METRIC_GPU_LIVE,
    METRIC_GPU_LIVE_RISE,
    METRIC_GPU_LIVE_AT_PEAK,
    METRIC_GPU_BLOCKS_BORN,
    METRIC_GPU_BLOCKS_FREED,
    /* From a collector only: the change in the device memory that the stack held when its process
     * held most, and when its process last ran out. */
    METRIC_GPU_AT_PEAK,
    METRIC_GPU_AT_OOM,
    /* From a collector only, on stack 0: the change in a status's `gpu_spare_bytes`. */
    METRIC_GPU_SPARE,

    METRIC_COUNT
};
