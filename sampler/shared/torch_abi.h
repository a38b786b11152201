/* The two calls by which PyTorch's allocators tell a profiler what they do, whether or not one is
 * on. They are c10::reportMemoryUsageToProfiler and c10::reportOutOfMemoryToProfiler. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define TORCH_LIBRARY "libc10.so"
#define TORCH_DEVICE_CUDA 1

/* A c10::Device. */
struct torch_device {
    int8_t type, index;
};

/* A free has a negative size. The totals are those of the device. */
void _ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE(void *block, int64_t size,
                                                           size_t allocated, size_t reserved,
                                                           struct torch_device device);
void _ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE(int64_t size, size_t allocated,
                                                         size_t reserved,
                                                         struct torch_device device);

#define torch_report_block _ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE
#define torch_report_failure _ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE
