#include "sampler/thread/gpu_status.h"

#include "base/number.h"
#include "sampler/thread/sampler.h"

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

const char *gpu_status_memory_problem(const struct process *process)
{
    const struct gpu_state *gpu = &process->shared->gpu;
    if (gpu->phase == GPU_YIELDED)
        return gpu->torch == TORCH_HOOKED
                   ? "of GPU memory, only PyTorch's is followed from here on"
                   : "GPU memory is no longer followed, and stays as it stood";
    if (gpu->torch == TORCH_UNHOOKED && gpu->has_traced)
        return "this PyTorch does not tell of its blocks, so GPU memory goes to the lines that "
               "made its pool grow";
    return NULL;
}

void gpu_status_describe(struct sampler *sampler, struct record_status *status)
{
    const struct gpu_state *gpu = &sampler->shared->gpu;
    status->flags |= (sampler->process->settings.no_gpu ? STATUS_GPU_OFF : 0) |
                     (gpu->has_traced ? STATUS_GPU_TRACED | STATUS_GPU_IDLE : 0) |
                     (gpu->has_traced || gpu->torch == TORCH_HOOKED ? STATUS_GPU_MEMORY : 0) |
                     (gpu_status_problem(sampler->process) ? STATUS_GPU_UNTRACED : 0);
    if (!(status->flags & STATUS_GPU_MEMORY))
        return;
    status->gpu_spare_bytes = gpu_memory_spare(&sampler->gpu_memory);
    struct gpu_windows *windows = &sampler->gpu_windows;
    int64_t untraced_ns = gpu_windows_untraced_ns(windows, (int64_t)status->time_ns);
    if (!untraced_ns)
        return;
    int64_t all_ns = (windows->ended_ns ?: (int64_t)status->time_ns) - gpu->started_ns;
    status->flags |= STATUS_GPU_SCALED;
    status->gpu_traced_ppm =
        number_max(number_from_double(1e6 * (1 - (double)untraced_ns / (double)all_ns)), 1);
}
