#include "sampler/hooks/torch.h"

#include "sampler/hooks/global.h"
#include "sampler/hooks/table.h"
#include "sampler/program/gpu/memory.h"

void hook_torch_block(void *block, int64_t size, size_t allocated, size_t reserved,
                      struct torch_device device)
{
    if (device.type == TORCH_DEVICE_CUDA)
        memory_see_block(&agent.process, &(struct gpu_call_event){.type = EVENT_GPU_BLOCK,
                                                                  .key = (uintptr_t)block,
                                                                  .bytes = size,
                                                                  .reserved = reserved,
                                                                  .device = device.index});
    real.torch_report_block(block, size, allocated, reserved, device);
}

void hook_torch_failure(int64_t size, size_t allocated, size_t reserved, struct torch_device device)
{
    if (device.type == TORCH_DEVICE_CUDA)
        memory_see_block(&agent.process,
                         &(struct gpu_call_event){.type = EVENT_GPU_FAILURE, .bytes = size});
    real.torch_report_failure(size, allocated, reserved, device);
}

void torch_look_for_library(void)
{
    /* It outlasts a fork, as the hooks do. */
    static _Atomic enum torch_state state;
    struct process *process = &agent.process;
    if (!process->active || process->hands_off || process->shared->gpu.phase == GPU_IDLE)
        return;
    struct aside aside = local_step_aside();
    void *library = state == TORCH_ABSENT ? dlopen(TORCH_LIBRARY, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    /* A second installation would take the hooks for the originals. */
    if (library &&
        atomic_compare_exchange_strong(&state, &(enum torch_state){TORCH_ABSENT}, TORCH_FOUND))
        state = table_install_for_torch(library) ? TORCH_HOOKED : TORCH_UNHOOKED;
    /* The program must not find the agent's failures there. */
    dlerror();
    if (state >= TORCH_HOOKED)
        process->shared->gpu.torch = state;
    local_step_back(aside);
}
