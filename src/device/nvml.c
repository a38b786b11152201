#include "device/nvml.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "device/nvml_abi.h"

#define MAX_DEVICES 64
#define MAX_ENTRIES 65536
/* Processes can start between being counted and being listed. */
#define SLACK 16
#define MAX_TRIES 4

struct user {
    uint32_t pid, busy_sum, samples;
    uint64_t bytes;
};

struct device {
    void *handle;
    char name[MANAGER_NAME_SIZE];
    struct record_gpu whole;
    /* The latest sample seen; and whether the last poll could tell what processes did since. */
    uint64_t seen_us;
    bool polled, has_shares;
    ARRAY(struct user) users;
};

struct nvml {
    struct nvml_functions call;
    size_t process_size;
    ARRAY(struct device) devices;
    void *entries;
};

static bool bind_functions(struct nvml *nvml, void *library)
{
    bool whole = true;
#define FIND(name, parameters) whole = whole && (nvml->call.name = dlsym(library, #name));
    NVML_FUNCTIONS(FIND)
#undef FIND
    /* The third version adds nothing, and the drivers of CUDA 12.2 give it longer entries. */
    static const struct {
        const char *name;
        size_t size;
    } versions[] = {
        {"nvmlDeviceGetComputeRunningProcesses_v2", sizeof(struct nvml_process_v2)},
        {"nvmlDeviceGetComputeRunningProcesses_v3", sizeof(struct nvml_process_v2)},
        {"nvmlDeviceGetComputeRunningProcesses", sizeof(struct nvml_process)},
    };
    for (size_t i = 0; !nvml->call.list_processes && i < COUNT_OF(versions); i++) {
        nvml->call.list_processes = dlsym(library, versions[i].name);
        nvml->process_size = versions[i].size;
    }
    return whole && nvml->call.list_processes;
}

struct nvml *nvml_open(void)
{
    /* Never unloaded, since it may have started threads. */
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    struct nvml *nvml = alloc_zeroed(1, sizeof *nvml);
    if (!library || !bind_functions(nvml, library) || nvml->call.nvmlInit_v2() != MANAGER_OK) {
        free(nvml);
        return NULL;
    }
    uint32_t count;
    if (nvml->call.nvmlDeviceGetCount_v2(&count) != MANAGER_OK)
        count = 0;
    for (uint32_t index = 0; index < count && index < MAX_DEVICES; index++) {
        struct device device = {.whole.device = index};
        if (nvml->call.nvmlDeviceGetHandleByIndex_v2(index, &device.handle) != MANAGER_OK)
            continue;
        if (nvml->call.nvmlDeviceGetName(device.handle, device.name, sizeof device.name) !=
            MANAGER_OK)
            device.name[0] = '\0';
        ARRAY_PUSH(nvml->devices, device);
    }
    return nvml;
}

void nvml_close(struct nvml *nvml)
{
    if (!nvml)
        return;
    nvml->call.nvmlShutdown();
    for (size_t i = 0; i < nvml->devices.count; i++)
        free(nvml->devices.items[i].users.items);
    free(nvml->devices.items);
    free(nvml->entries);
    free(nvml);
}

/* Fills `entries` with the device's samples or its processes, and returns NVML's last answer. */
static uint32_t fetch(struct nvml *nvml, const struct device *device, bool samples, uint32_t *count)
{
    size_t size = samples ? sizeof(struct nvml_sample) : nvml->process_size;
    uint32_t result = MANAGER_TOO_SMALL, room = 0;
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        void *entries = room ? nvml->entries : NULL;
        *count = room;
        result = samples ? nvml->call.nvmlDeviceGetProcessUtilization(device->handle, entries,
                                                                      count, device->seen_us)
                         : nvml->call.list_processes(device->handle, count, entries);
        if (result == MANAGER_OK && *count <= room)
            return result;
        if ((result != MANAGER_OK && result != MANAGER_TOO_SMALL) || *count > MAX_ENTRIES)
            break;
        room = *count + SLACK;
        free(nvml->entries);
        nvml->entries = alloc_zeroed(room, size);
    }
    *count = 0;
    return result == MANAGER_OK ? MANAGER_TOO_SMALL : result;
}

static struct user *find_user(const struct device *device, uint32_t pid)
{
    for (size_t i = 0; i < device->users.count; i++)
        if (device->users.items[i].pid == pid)
            return &device->users.items[i];
    return NULL;
}

static struct user *add_user(struct device *device, uint32_t pid)
{
    if (!find_user(device, pid))
        ARRAY_PUSH(device->users, (struct user){.pid = pid, .bytes = MANAGER_UNKNOWN_BYTES});
    return find_user(device, pid);
}

static void read_processes(struct nvml *nvml, struct device *device)
{
    uint32_t count;
    fetch(nvml, device, false, &count);
    for (uint32_t i = 0; i < count; i++) {
        const struct nvml_process *process =
            (const void *)((const char *)nvml->entries + i * nvml->process_size);
        add_user(device, process->pid)->bytes = process->bytes;
    }
}

static void read_samples(struct nvml *nvml, struct device *device)
{
    uint32_t count, result = fetch(nvml, device, true, &count);
    uint64_t after_us = device->seen_us;
    /* The first answer covers whatever past the driver remembers. */
    device->has_shares = device->polled && (result == MANAGER_OK || result == MANAGER_NOT_FOUND);
    device->polled = true;
    for (uint32_t i = 0; i < count; i++) {
        const struct nvml_sample *sample = (const struct nvml_sample *)nvml->entries + i;
        if (sample->busy > 100 || sample->time_us <= after_us)
            continue;
        if (sample->time_us > device->seen_us)
            device->seen_us = sample->time_us;
        if (!device->has_shares)
            continue;
        struct user *user = add_user(device, sample->pid);
        user->busy_sum += sample->busy;
        user->samples++;
    }
}

static void read_whole(struct nvml *nvml, struct device *device)
{
    struct record_gpu *whole = &device->whole;
    struct nvml_rates rates;
    struct nvml_memory memory;
    *whole = (struct record_gpu){.device = whole->device, .flags = GPU_PRESENT};
    if (nvml->call.nvmlDeviceGetUtilizationRates(device->handle, &rates) == MANAGER_OK &&
        rates.busy <= 100) {
        whole->flags |= GPU_HAS_BUSY;
        whole->busy_percent = rates.busy;
    }
    if (nvml->call.nvmlDeviceGetMemoryInfo(device->handle, &memory) == MANAGER_OK) {
        whole->flags |= GPU_HAS_BYTES;
        whole->used_bytes = memory.used;
        whole->total_bytes = memory.total;
    }
}

void nvml_poll(struct nvml *nvml)
{
    for (size_t i = 0; i < nvml->devices.count; i++) {
        struct device *device = &nvml->devices.items[i];
        device->users.count = 0;
        read_whole(nvml, device);
        read_processes(nvml, device);
        read_samples(nvml, device);
    }
}

size_t nvml_count(const struct nvml *nvml)
{
    return nvml->devices.count;
}

struct record_gpu nvml_reading(const struct nvml *nvml, size_t index, pid_t pid)
{
    const struct device *device = &nvml->devices.items[index];
    struct record_gpu reading = device->whole;
    reading.name =
        (struct span){(const uint8_t *)device->name, strnlen(device->name, sizeof device->name)};
    /* A process in another PID namespace has pid 0 here, and so may an empty entry. */
    const struct user *user = pid > 0 ? find_user(device, (uint32_t)pid) : NULL;
    if (!user)
        return reading;
    reading.flags |= GPU_IN_USE;
    if (device->has_shares) {
        reading.flags |= GPU_HAS_OWN_BUSY;
        reading.own_busy_percent = user->samples ? user->busy_sum / user->samples : 0;
    }
    if (user->bytes != MANAGER_UNKNOWN_BYTES) {
        reading.flags |= GPU_HAS_OWN_BYTES;
        reading.own_bytes = user->bytes;
    }
    return reading;
}
