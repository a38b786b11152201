#include "sampler/program/gpu/injection.h"

#include "os/kernel.h"
#include "sampler/program/gpu/tracing.h"
#include "sampler/shared/real.h"
#include "sampler/shared/shared.h"

#define VARIABLE "CUDA_INJECTION64_PATH"
#define UNTRACED "GPU launches are not traced: "

void injection_offer(void)
{
    Dl_info self;
    char path[PATH_MAX];
    if (agent.settings.no_gpu || !(agent.settings.expects_gpu || os_kernel_has_nvidia_driver()) ||
        !dladdr((void *)injection_offer, &self) || !realpath(self.dli_fname, path))
        return;
    const char *present = getenv(VARIABLE);
    agent.injection_taken = present && *present && strcmp(basename(present), basename(path)) != 0;
    if (!agent.injection_taken)
        setenv(VARIABLE, path, 1);
}

/* The driver calls this from cuInit. It takes anything but 1 for a failure. */
EXPORT int InitializeInjection(void)
{
    if (agent_is_here() && !agent.settings.no_gpu) {
        struct aside aside = agent_step_aside();
        tracing_start();
        agent_step_back(aside);
    }
    return 1;
}

const char *injection_problem(void)
{
    if (agent.injection_taken)
        return UNTRACED VARIABLE " names another tool; unset it";
    switch (atomic_load(&agent.shared->gpu.phase)) {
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

uint64_t injection_status(void)
{
    return (agent.settings.no_gpu ? STATUS_GPU_OFF : 0) |
           (agent.shared->gpu.has_traced ? STATUS_GPU_TRACED : 0) |
           (injection_problem() ? STATUS_GPU_UNTRACED : 0);
}
