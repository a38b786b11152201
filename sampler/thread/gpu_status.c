#include "sampler/thread/gpu_status.h"

#include "sampler/shared/shared.h"

#define UNTRACED "GPU launches are not traced: "

const char *gpu_status_problem(const struct process *process)
{
    if (process->injection_taken)
        return UNTRACED INJECTION_VARIABLE " names another tool; unset it";
    switch (atomic_load(&process->shared->gpu.phase)) {
    case GPU_IDLE:
        return process->missed_cuda ? UNTRACED "the agent came late; start the program with pytop"
                                    : NULL;
    case GPU_NO_LIBRARY:
        return UNTRACED "libcupti is missing; pip install nvidia-cuda-cupti (or, for CUDA 12, "
                        "nvidia-cuda-cupti-cu12)";
    case GPU_REFUSED:
        return UNTRACED "CUPTI could not be started; check that its version suits the driver";
    case GPU_TAKEN:
        return UNTRACED "another profiler or a debugger has CUPTI; run without it";
    case GPU_YIELDED:
        return "GPU launches are no longer traced: the program's own profiler has taken CUPTI over";
    default:
        return NULL;
    }
}

uint64_t gpu_status_flags(const struct process *process)
{
    return (process->settings.no_gpu ? STATUS_GPU_OFF : 0) |
           (process->shared->gpu.has_traced ? STATUS_GPU_TRACED : 0) |
           (gpu_status_problem(process) ? STATUS_GPU_UNTRACED : 0);
}
