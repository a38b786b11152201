#include "profile/model/gpus.h"

#include <stdlib.h>
#include <sys/param.h>

#include "profile/model/model.h"

#define OWN_FLAGS (GPU_IN_USE | GPU_HAS_OWN_BUSY | GPU_HAS_OWN_BYTES)

void gpus_set(struct gpu_list *list, const struct record_gpu *record, uint64_t revision)
{
    size_t at = 0;
    while (at < list->all.count && list->all.items[at].reading.device != record->device)
        at++;
    if (at == PROFILE_MAX_GPUS)
        return;
    if (at == list->all.count)
        ARRAY_PUSH(list->all, (struct gpu){0});
    struct gpu *gpu = &list->all.items[at];
    *gpu = (struct gpu){.reading = *record};
    gpu->reading.process = 0;
    gpu->reading.name = (struct span){0};
    if (record->name.size)
        memcpy(gpu->name, record->name.data, MIN(record->name.size, sizeof gpu->name - 1));
    list->changed = revision;
}

struct found {
    struct gpu *gpus;
    const char *hosts[PROFILE_MAX_GPUS];
    size_t count;
};

static void add(struct found *found, const struct process *process, const struct gpu *gpu)
{
    size_t at = 0;
    while (at < found->count && (found->gpus[at].reading.device != gpu->reading.device ||
                                 strcmp(found->hosts[at], process->host) != 0))
        at++;
    if (at == PROFILE_MAX_GPUS)
        return;
    struct record_gpu *sum = &found->gpus[at].reading;
    if (at == found->count) {
        found->hosts[found->count++] = process->host;
        found->gpus[at] = *gpu;
        *sum = (struct record_gpu){.device = gpu->reading.device};
    }
    if (process->end_ns) {
        sum->flags |= gpu->reading.flags & GPU_IN_USE;
        return;
    }
    struct record_gpu before = *sum;
    *sum = gpu->reading;
    sum->flags |= before.flags & OWN_FLAGS;
    sum->own_busy_percent = MIN(100, before.own_busy_percent + sum->own_busy_percent);
    sum->own_bytes += before.own_bytes;
}

static int compare_devices(const void *left, const void *right)
{
    const struct gpu *a = left, *b = right;
    return NUMBER_ORDER(a->reading.device, b->reading.device);
}

size_t gpus_query(const struct profile *profile, uint32_t process,
                  struct gpu gpus[static PROFILE_MAX_GPUS])
{
    struct found found = {.gpus = gpus};
    for (size_t i = 0; i < profile->processes.members.count; i++) {
        const struct member *member = profile->processes.members.items[i];
        for (size_t j = 0; j < member->gpus.all.count; j++)
            if ((!process || member->process.id == process) &&
                member->gpus.all.items[j].reading.flags & GPU_PRESENT)
                add(&found, &member->process, &member->gpus.all.items[j]);
    }
    /* A helper that has only started CUDA must not bring in the devices of strangers. */
    size_t in_use = 0;
    for (size_t i = 0; i < found.count; i++)
        if (gpus[i].reading.flags & GPU_IN_USE)
            gpus[in_use++] = gpus[i];
    size_t count = in_use ? in_use : found.count;
    qsort(gpus, count, sizeof *gpus, compare_devices);
    return count;
}
