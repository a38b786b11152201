/* One process's use of AMD, Intel and other GPUs, from the kernel's counters in its fdinfo. */
#pragma once

#include "base/alloc.h"
#include "wire/record.h"

#define DRM_NAME_SIZE 64

/* One engine as one open client has used it. */
struct drm_counter {
    size_t device;
    uint64_t client;
    char engine[DRM_NAME_SIZE];
    /* Busy and elapsed, both in nanoseconds or both in cycles. */
    uint64_t busy, elapsed, capacity;
    double share;
};

struct drm_device {
    char driver[DRM_NAME_SIZE], address[DRM_NAME_SIZE];
    struct record_gpu reading;
    char name[2 * DRM_NAME_SIZE];
};

typedef ARRAY(struct drm_counter) drm_counters;

/* Empty when zeroed. */
struct drm {
    drm_counters counters;
    ARRAY(struct drm_device) devices;
};

/* `process` is a directory such as /proc/PID, and `buses` is /sys/bus/pci/devices. Busy shares are
 * of the time since the last call. */
void drm_poll(struct drm *drm, const char *process, const char *buses, int64_t now_ns);

/* For an index below `devices.count`; `process` is left 0. */
struct record_gpu drm_reading(const struct drm *drm, size_t index);

void drm_free(struct drm *drm);
