#include "os/gpu.h"

#include <stdlib.h>

#include "base/clock.h"
#include "os/linux/drm.h"
#include "os/linux/procfs.h"

struct os_gpus {
    struct drm drm;
};

struct os_gpus *os_gpus_new(void)
{
    return alloc_zeroed(1, sizeof(struct os_gpus));
}

void os_gpus_free(struct os_gpus *gpus)
{
    if (gpus)
        drm_free(&gpus->drm);
    free(gpus);
}

size_t os_gpus_poll(struct os_gpus *gpus, pid_t pid)
{
    char process[OS_PATH_SIZE];
    drm_poll(&gpus->drm, proc_path(process, pid, 0, "."), "/sys/bus/pci/devices", clock_now());
    return gpus->drm.devices.count;
}

struct record_gpu os_gpus_reading(const struct os_gpus *gpus, size_t index)
{
    return drm_reading(&gpus->drm, index);
}
