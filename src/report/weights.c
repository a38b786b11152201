#include "report/weights.h"

#include "profile/model/model.h"

static const struct weight weights[] = {
    {FLAME_CPU, 0, "cpu", "nanoseconds", "CPU time"},
    {FLAME_WALL, 0, "wall", "nanoseconds", "Wall time"},
    {FLAME_ALLOC, MEASURED_MEMORY, "alloc_space", "bytes", "Allocated"},
    {FLAME_LIVE, MEASURED_MEMORY, "inuse_space", "bytes", "Live memory"},
    {FLAME_GPU, MEASURED_GPU, "gpu", "nanoseconds", "GPU time"},
    {FLAME_RESIDENT, MEASURED_RESIDENT, "resident_space", "bytes", "Resident"},
    {FLAME_AT_PEAK, MEASURED_RESIDENT, "at_peak_space", "bytes", "Resident at the peak"},
};

const struct weight *weights_at(const struct profile *profile, size_t index)
{
    unsigned measured = profile_run(profile).measured;
    for (size_t i = 0; i < COUNT_OF(weights); i++)
        if ((weights[i].needs & measured) == weights[i].needs && index-- == 0)
            return &weights[i];
    return NULL;
}

char *weights_frame_name(const struct place *place)
{
    return place->kind == FRAME_LABEL ? alloc_format("%s %s", place->file, place->function)
                                      : alloc_format("%s", place->function);
}

void weights_trace(struct frame_path *path, const struct profile *profile, uint32_t stack)
{
    path->frames.count = 0;
    for (; stack; stack = model_stack(profile, stack)->parent)
        ARRAY_PUSH(path->frames, model_stack(profile, stack)->frame);
}
