/* The part of NVML's interface that pytop uses, so that it builds without NVIDIA's headers.
 * tests/gpu/abi.c holds every number and offset here to those headers. */
#pragma once

#include <stdint.h>

enum {
    MANAGER_OK = 0,
    MANAGER_NOT_FOUND = 6,
    MANAGER_TOO_SMALL = 7,
    MANAGER_NAME_SIZE = 96,
};

#define MANAGER_UNKNOWN_BYTES UINT64_MAX

struct nvml_rates {
    uint32_t busy, memory;
};

struct nvml_memory {
    uint64_t total, free, used;
};

/* All of the first version's entry, and the start of the later ones'. */
struct nvml_process {
    uint32_t pid;
    uint64_t bytes;
};

struct nvml_process_v2 {
    struct nvml_process process;
    uint32_t instances[2];
};

struct nvml_sample {
    uint32_t pid;
    uint64_t time_us;
    uint32_t busy, others[3];
};

/* clang-format off */
#define NVML_FUNCTIONS(X)                                                                          \
    X(nvmlInit_v2, (void))                                                                         \
    X(nvmlShutdown, (void))                                                                        \
    X(nvmlDeviceGetCount_v2, (uint32_t *count))                                                    \
    X(nvmlDeviceGetHandleByIndex_v2, (uint32_t index, void **device))                              \
    X(nvmlDeviceGetName, (void *device, char *name, uint32_t size))                                \
    X(nvmlDeviceGetUtilizationRates, (void *device, struct nvml_rates *rates))                     \
    X(nvmlDeviceGetMemoryInfo, (void *device, struct nvml_memory *memory))                         \
    X(nvmlDeviceGetProcessUtilization,                                                             \
      (void *device, void *samples, uint32_t *count, uint64_t after_us))
/* clang-format on */

struct nvml_functions {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a parameter list. */
#define DECLARE(name, parameters) uint32_t(*name) parameters;
    NVML_FUNCTIONS(DECLARE)
#undef DECLARE
    /* Whichever version of nvmlDeviceGetComputeRunningProcesses there is. */
    uint32_t (*list_processes)(void *device, uint32_t *count, void *processes);
};
