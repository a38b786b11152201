#include "os/linux/drm.h"

#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/map.h"

#define INFO_SIZE 8192

static bool read_text(const char *folder, const char *middle, const char *name, char *text,
                      size_t capacity)
{
    char *path = alloc_format("%s/%s/%s", folder, middle, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    ssize_t size = file < 0 ? -1 : read(file, text, capacity - 1);
    if (file >= 0)
        close(file);
    text[size > 0 ? size : 0] = '\0';
    return size > 0;
}

/* The value on the line of that key, or NULL. fdinfo never starts with one of DRM's. */
static const char *value_of(const char *info, const char *prefix, const char *name)
{
    char key[2 * DRM_NAME_SIZE];
    int size = snprintf(key, sizeof key, "\ndrm-%s%s:", prefix, name);
    const char *line = strstr(info, key);
    return line ? line + size + strspn(line + size, " \t") : NULL;
}

static uint64_t number_of(const char *value)
{
    char *unit;
    if (!value || *value < '0' || *value > '9')
        return 0;
    uint64_t number = strtoull(value, &unit, 10);
    return number << (strncmp(unit, " KiB", 4) == 0 ? 10 : strncmp(unit, " MiB", 4) == 0 ? 20 : 0);
}

static void copy_word(char word[static DRM_NAME_SIZE], const char *value)
{
    snprintf(word, DRM_NAME_SIZE, "%.*s", value ? (int)strcspn(value, "\n/") : 0,
             value ? value : "");
}

/* Moves to the next key with that prefix, and gives the rest of the key. */
static bool next_key(const char **rest, const char *prefix, char name[static DRM_NAME_SIZE])
{
    if (!(*rest = strstr(*rest, prefix)))
        return false;
    *rest += strlen(prefix);
    snprintf(name, DRM_NAME_SIZE, "%.*s", (int)strcspn(*rest, ":\n"), *rest);
    return true;
}

/* Older kernels have only the second key. */
static bool resident_bytes(const char *info, uint64_t *bytes)
{
    bool modern = strstr(info, "\ndrm-resident-"), any = false;
    char region[DRM_NAME_SIZE];
    for (const char *rest = info;
         next_key(&rest, modern ? "\ndrm-resident-" : "\ndrm-memory-", region); any = true)
        *bytes += number_of(value_of(info, modern ? "resident-" : "memory-", region));
    return any;
}

static size_t device_of(struct drm *drm, const char *info)
{
    struct drm_device device = {.reading.flags = GPU_PRESENT | GPU_IN_USE};
    copy_word(device.driver, value_of(info, "driver", ""));
    copy_word(device.address, value_of(info, "pdev", ""));
    snprintf(device.name, sizeof device.name, "%s%s%s", device.driver, *device.address ? " " : "",
             device.address);
    for (size_t i = 0; i < drm->devices.count; i++)
        if (strcmp(drm->devices.items[i].name, device.name) == 0)
            return i;
    device.reading.device = hash_span(span_of(device.name)) % GPU_UNNUMBERED + GPU_UNNUMBERED;
    ARRAY_PUSH(drm->devices, device);
    return drm->devices.count - 1;
}

static void add_counter(struct drm *drm, const drm_counters *before, struct drm_counter counter)
{
    counter.share = NAN;
    for (size_t i = 0; i < before->count; i++) {
        const struct drm_counter *old = &before->items[i];
        if (old->client != counter.client || strcmp(old->engine, counter.engine) != 0 ||
            counter.elapsed <= old->elapsed)
            continue;
        /* A driver may step back for a while; the higher value then stands. */
        counter.busy = counter.busy > old->busy ? counter.busy : old->busy;
        counter.share = (double)(counter.busy - old->busy) /
                        (double)(counter.elapsed - old->elapsed) /
                        (double)(counter.capacity ? counter.capacity : 1);
    }
    ARRAY_PUSH(drm->counters, counter);
}

static void add_engines(struct drm *drm, const drm_counters *before, const char *info,
                        struct drm_counter counter)
{
    bool in_cycles = strstr(info, "\ndrm-total-cycles-");
    for (const char *rest = info;
         next_key(&rest, in_cycles ? "\ndrm-cycles-" : "\ndrm-engine-", counter.engine);) {
        if (strncmp(counter.engine, "capacity-", 9) == 0)
            continue;
        counter.busy = number_of(value_of(info, in_cycles ? "cycles-" : "engine-", counter.engine));
        if (in_cycles)
            counter.elapsed = number_of(value_of(info, "total-cycles-", counter.engine));
        counter.capacity = number_of(value_of(info, "engine-capacity-", counter.engine));
        add_counter(drm, before, counter);
    }
}

/* A device is as busy as its busiest engine. */
static void sum_engines(struct drm *drm)
{
    for (size_t i = 0; i < drm->counters.count; i++) {
        const struct drm_counter *counter = &drm->counters.items[i];
        if (isnan(counter->share))
            continue;
        double sum = 0;
        for (size_t j = 0; j < drm->counters.count; j++) {
            const struct drm_counter *other = &drm->counters.items[j];
            if (other->device == counter->device && !isnan(other->share) &&
                strcmp(other->engine, counter->engine) == 0)
                sum += other->share;
        }
        struct record_gpu *reading = &drm->devices.items[counter->device].reading;
        reading->flags |= GPU_HAS_OWN_BUSY;
        reading->own_busy_percent =
            (uint64_t)fmax((double)reading->own_busy_percent, round(100 * fmin(sum, 1)));
    }
}

/* Only amdgpu has these files. */
static void add_whole(struct drm_device *device, const char *buses)
{
    char text[32], total[32];
    struct record_gpu *reading = &device->reading;
    if (read_text(buses, device->address, "gpu_busy_percent", text, sizeof text)) {
        reading->flags |= GPU_HAS_BUSY;
        reading->busy_percent = number_of(text);
    }
    if (read_text(buses, device->address, "mem_info_vram_used", text, sizeof text) &&
        read_text(buses, device->address, "mem_info_vram_total", total, sizeof total)) {
        reading->flags |= GPU_HAS_BYTES;
        reading->used_bytes = number_of(text);
        reading->total_bytes = number_of(total);
    }
}

/* Several descriptors can stand for one client. */
static void add_client(struct drm *drm, const drm_counters *before, struct map *clients,
                       const char *info, int64_t now_ns)
{
    const char *id = value_of(info, "client-id", "");
    if (!id || !value_of(info, "driver", ""))
        return;
    size_t device = device_of(drm, info);
    struct record_gpu *reading = &drm->devices.items[device].reading;
    uint64_t client = hash_word(reading->device) + number_of(id);
    if (map_get(clients, client))
        return;
    map_set(clients, client, 1);
    if (resident_bytes(info, &reading->own_bytes))
        reading->flags |= GPU_HAS_OWN_BYTES;
    add_engines(drm, before, info,
                (struct drm_counter){.device = device, .client = client, .elapsed = now_ns});
}

void drm_poll(struct drm *drm, const char *process, const char *buses, int64_t now_ns)
{
    drm_counters before = drm->counters;
    drm->counters = (drm_counters){0};
    drm->devices.count = 0;
    struct map clients = {0};
    bool uses_rocm = false;
    char *path = alloc_format("%s/fd", process), info[INFO_SIZE];
    DIR *files = opendir(path);
    for (const struct dirent *file; files && (file = readdir(files));) {
        char target[DRM_NAME_SIZE] = "";
        if (readlinkat(dirfd(files), file->d_name, target, sizeof target - 1) < 0)
            continue;
        uses_rocm |= strcmp(target, "/dev/kfd") == 0;
        if (strncmp(target, "/dev/dri/", 9) == 0 &&
            read_text(process, "fdinfo", file->d_name, info, sizeof info))
            add_client(drm, &before, &clients, info, now_ns);
    }
    /* ROCm's queues pass the counters by, which would then say idle. */
    if (!uses_rocm)
        sum_engines(drm);
    for (size_t i = 0; i < drm->devices.count; i++)
        add_whole(&drm->devices.items[i], buses);
    if (files)
        closedir(files);
    free(path);
    free(before.items);
    map_free(&clients);
}

struct record_gpu drm_reading(const struct drm *drm, size_t index)
{
    struct record_gpu reading = drm->devices.items[index].reading;
    reading.name = span_of(drm->devices.items[index].name);
    return reading;
}

void drm_free(struct drm *drm)
{
    free(drm->counters.items);
    free(drm->devices.items);
    *drm = (struct drm){0};
}
