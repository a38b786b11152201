/* Stands in for libnvidia-ml.so.1, with three devices. A crowd of strangers keeps all of them busy,
 * and the process whose id is in the file STANDIN_PID uses the last two. STANDIN_NVML picks a
 * fault, and OLD_DRIVER leaves only the first version of the process list. */
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

#define DEVICES 3
#define STRANGERS 40
/* Above any real pid. */
#define FIRST_STRANGER 5000000
#define GB (1ULL << 30)

static const unsigned own_percents[DEVICES] = {0, 40, 10};

static bool is(const char *mode)
{
    const char *chosen = getenv("STANDIN_NVML");
    return chosen && strcmp(chosen, mode) == 0;
}

static unsigned index_of(nvmlDevice_t device)
{
    return (const unsigned *)device - own_percents;
}

static unsigned own_pid(nvmlDevice_t device)
{
    char text[16] = "";
    FILE *file = index_of(device) && !is("host-pids") ? fopen(getenv("STANDIN_PID"), "r") : NULL;
    if (file) {
        (void)!fgets(text, sizeof text, file);
        fclose(file);
    }
    return strtoul(text, NULL, 10);
}

nvmlReturn_t nvmlInit_v2(void)
{
    if (is("forbidden"))
        abort();
    return is("no-driver") ? NVML_ERROR_DRIVER_NOT_LOADED : NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown(void)
{
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = DEVICES;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device)
{
    if (index == 0 && is("mig"))
        return NVML_ERROR_NO_PERMISSION;
    *device = (nvmlDevice_t)&own_percents[index];
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned size)
{
    snprintf(name, size, "Stand-in %c", 'A' + index_of(device));
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *rates)
{
    *rates = (nvmlUtilization_t){.gpu = 90 + index_of(device), .memory = 5};
    return is("mig")    ? NVML_ERROR_NOT_SUPPORTED
           : is("lost") ? NVML_ERROR_GPU_IS_LOST
                        : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory)
{
    (void)device;
    *memory = (nvmlMemory_t){.total = 80 * GB, .free = 50 * GB, .used = 30 * GB};
    return is("lost") ? NVML_ERROR_GPU_IS_LOST : NVML_SUCCESS;
}

#ifdef OLD_DRIVER
nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t device, unsigned *count,
                                                  nvmlProcessInfo_v1_t *processes)
#else
nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count,
                                                     nvmlProcessInfo_t *processes)
{
    /* Its entries have 32 bytes in the headers of CUDA 12.2, and 24 in all others. */
    (void)device, (void)count, (void)processes;
    abort();
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v2(nvmlDevice_t device, unsigned *count,
                                                     nvmlProcessInfo_v2_t *processes)
#endif
{
    unsigned pid = own_pid(device), room = *count;
    if (is("lost"))
        return NVML_ERROR_GPU_IS_LOST;
    /* More have started by the time that they are listed than any slack allows for. */
    *count = room ? STRANGERS + (pid != 0) : 1;
    if (room < *count)
        return NVML_ERROR_INSUFFICIENT_SIZE;
    for (unsigned i = 0; i < *count; i++) {
        processes[i].pid = i < STRANGERS ? FIRST_STRANGER + i : pid;
        processes[i].usedGpuMemory = is("mig") ? (unsigned long long)NVML_VALUE_NOT_AVAILABLE
                                               : (i < STRANGERS ? 1 : 12) * GB;
    }
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device,
                                             nvmlProcessUtilizationSample_t *samples,
                                             unsigned *count, unsigned long long after_us)
{
    if (is("mig") || is("lost") || is("idle"))
        return is("idle") ? NVML_ERROR_NOT_FOUND : NVML_ERROR_NOT_SUPPORTED;
    unsigned pid = own_pid(device), room = samples ? *count : 0;
    unsigned long long now_us = clock_read(CLOCK_REALTIME) / NS_PER_US;
    const nvmlProcessUtilizationSample_t all[] = {
        {.pid = FIRST_STRANGER, .timeStamp = now_us, .smUtil = 50},
        {.pid = pid, .timeStamp = now_us, .smUtil = own_percents[index_of(device)]},
        /* Real drivers give nonsense and stale samples too. */
        {.pid = pid, .timeStamp = 2 * now_us, .smUtil = 4000},
        {.pid = pid, .timeStamp = after_us, .smUtil = 100},
    };
    *count = pid ? sizeof all / sizeof *all : 1;
    if (room < *count)
        return NVML_ERROR_INSUFFICIENT_SIZE;
    memcpy(samples, all, *count * sizeof *all);
    return NVML_SUCCESS;
}
