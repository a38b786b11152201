/* The collector's watch on GPUs. It loads and reads nothing until a process shows signs of using
 * one. */
#pragma once

#include "base/alloc.h"
#include "device/estimate.h"
#include "device/nvml.h"
#include "os/gpu.h"

/* Empty when zeroed. */
struct gpu_monitor {
    struct nvml *nvml;
    bool tried_nvml;
    int64_t round_ns, nvml_polled_ns;
};

/* One agent's process. Empty when zeroed. */
struct gpu_user {
    /* The stream's id for it, and its latest status flags. */
    uint64_t process, flags;
    /* It has loaded the library of a DRM driver. */
    bool estimated;
    /* When it was last polled and found untraced, or 0. */
    int64_t untraced_ns;
    /* The devices that the profile has for it. */
    ARRAY(uint64_t) devices;
    /* NULL until it has loaded a library that drives such a GPU. */
    struct os_gpus *drm;
    struct estimate estimate;
    char *kernel_name;
};

/* Takes note of one of the agent's records, and returns it as the profile should have it: a
 * kernel's name demangled, and a status marked if there is an estimate. Valid until the next call.
 */
struct record gpu_user_see(struct gpu_user *user, const struct record *record);
void gpu_user_free(struct gpu_user *user);

/* True when it is time to poll every user. */
bool gpu_monitor_begin_round(struct gpu_monitor *monitor, int64_t now_ns);
void gpu_monitor_poll(struct gpu_monitor *monitor, struct gpu_user *user, struct feed *feed,
                      pid_t pid);
void gpu_monitor_free(struct gpu_monitor *monitor);
