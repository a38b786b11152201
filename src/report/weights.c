#include "report/weights.h"

#include "profile/model.h"

static const struct weight weights[] = {
    {FLAME_CPU, "cpu", "nanoseconds", "CPU time", 0},
    {FLAME_WALL, "wall", "nanoseconds", "Wall time", 0},
    {FLAME_ALLOC, "alloc_space", "bytes", "Allocated", MEASURED_MEMORY},
    {FLAME_LIVE, "inuse_space", "bytes", "Live memory", MEASURED_MEMORY},
    {FLAME_GPU, "gpu", "nanoseconds", "GPU time", MEASURED_GPU},
};

const struct weight *weights_at(const struct profile *profile, size_t index)
{
    unsigned measured = profile_run(profile).measured;
    for (size_t i = 0; i < COUNT_OF(weights); i++)
        if ((weights[i].needs & measured) == weights[i].needs && index-- == 0)
            return &weights[i];
    return NULL;
}

void weights_trace(struct frame_path *path, const struct profile *profile, uint32_t stack)
{
    path->frames.count = 0;
    for (; stack; stack = model_stack(profile, stack)->parent)
        ARRAY_PUSH(path->frames, model_stack(profile, stack)->frame);
}
