#include "device/monitor.h"

#include <stdlib.h>

#include "base/clock.h"
#include "symbols/demangle.h"

/* NVML's figures for processes change no more often than this on some devices. */
#define ROUND_NS NS_PER_S
/* A collector that was stopped for longer knows nothing of the time between. */
#define MAX_ESTIMATED_NS (5 * NS_PER_S)

static bool is_drm_library(struct span path)
{
    static const char *const names[] = {"/libdrm",    "/libhsa-runtime", "/libze_intel_gpu",
                                        "/libigdrcl", "/libvulkan_",     "/libamdvlk"};
    for (size_t i = 0; path.size && i < COUNT_OF(names); i++)
        if (memmem(path.data, path.size, names[i], strlen(names[i])))
            return true;
    return false;
}

static struct span demangled(struct gpu_user *user, struct span name)
{
    if (name.size < 2 || memcmp(name.data, "_Z", 2) != 0)
        return name;
    char *symbol = alloc_text(name);
    free(user->kernel_name);
    user->kernel_name = demangle_symbol(symbol);
    free(symbol);
    return strncmp(user->kernel_name, "_Z", 2) == 0 ? name : span_of(user->kernel_name);
}

struct record gpu_user_see(struct gpu_user *user, const struct record *record)
{
    struct record seen = *record;
    if (record->type == RECORD_STRING) {
        seen.string.text = demangled(user, record->string.text);
    } else if (record->type == RECORD_MODULE) {
        if (!user->drm && is_drm_library(record->module.path))
            user->drm = os_gpus_new();
    } else if (record->type == RECORD_STATUS) {
        user->process = record->status.process;
        user->flags = record->status.flags;
        seen.status.flags |= user->estimated ? STATUS_GPU_ESTIMATED : 0;
    } else if (record->type == RECORD_EXIT) {
        user->process = 0;
    }
    return seen;
}

void gpu_user_free(struct gpu_user *user)
{
    free(user->devices.items);
    free(user->kernel_name);
    os_gpus_free(user->drm);
    estimate_free(&user->estimate);
}

bool gpu_monitor_begin_round(struct gpu_monitor *monitor, int64_t now_ns)
{
    if (now_ns - monitor->round_ns < ROUND_NS)
        return false;
    monitor->round_ns = now_ns;
    return true;
}

typedef ARRAY(struct record_gpu) readings;

/* In a container NVML may know the process by another pid. Then all devices are shown, whole. */
static void read_nvidia(struct gpu_monitor *monitor, pid_t pid, readings *found)
{
    if (!monitor->tried_nvml)
        monitor->nvml = nvml_open();
    monitor->tried_nvml = true;
    if (!monitor->nvml)
        return;
    if (monitor->nvml_polled_ns != monitor->round_ns)
        nvml_poll(monitor->nvml);
    monitor->nvml_polled_ns = monitor->round_ns;
    for (int whole = 0; whole <= 1 && !found->count; whole++)
        for (size_t i = 0; i < nvml_count(monitor->nvml); i++) {
            struct record_gpu reading = nvml_reading(monitor->nvml, i, pid);
            if (whole || reading.flags & GPU_IN_USE)
                ARRAY_PUSH(*found, reading);
        }
}

static void read_drm(struct gpu_user *user, pid_t pid, readings *found)
{
    for (size_t i = 0, count = os_gpus_poll(user->drm, pid); i < count; i++)
        ARRAY_PUSH(*found, os_gpus_reading(user->drm, i));
}

/* A refusal stays with the feed, which reports it at the agent's next record. */
static void tell(struct feed *feed, struct record record)
{
    struct error later;
    feed_record(feed, &record, &later);
}

static void estimate(struct gpu_user *user, struct feed *feed, const readings *found,
                     int64_t now_ns)
{
    int64_t elapsed_ns = user->untraced_ns ? now_ns - user->untraced_ns : 0;
    user->untraced_ns = now_ns;
    bool known = false;
    int64_t percent = 0;
    for (size_t i = 0; i < found->count; i++) {
        known |= (found->items[i].flags & GPU_HAS_OWN_BUSY) != 0;
        percent += (int64_t)found->items[i].own_busy_percent;
    }
    if (!known || !elapsed_ns || elapsed_ns > MAX_ESTIMATED_NS)
        return;
    if (!user->estimated)
        tell(feed, (struct record){
                       .type = RECORD_NOTICE,
                       .notice = {user->process, NOTICE_WARNING,
                                  span_of("GPU% is an estimate: the process's use of the GPU, "
                                          "shared among the lines that call CUDA or wait for it")},
                   });
    user->estimated = true;
    if (percent)
        estimate_charge(&user->estimate, feed, user->process, elapsed_ns * percent / 100, now_ns);
}

static void publish(struct gpu_user *user, struct feed *feed, const readings *found)
{
    for (size_t i = 0; i < user->devices.count; i++) {
        bool stays = false;
        for (size_t j = 0; j < found->count; j++)
            stays |= found->items[j].device == user->devices.items[i];
        if (!stays)
            tell(feed, (struct record){RECORD_GPU, .gpu = {.process = user->process,
                                                           .device = user->devices.items[i]}});
    }
    user->devices.count = 0;
    for (size_t i = 0; i < found->count; i++) {
        struct record record = {RECORD_GPU, .gpu = found->items[i]};
        record.gpu.process = user->process;
        tell(feed, record);
        ARRAY_PUSH(user->devices, record.gpu.device);
    }
}

void gpu_monitor_poll(struct gpu_monitor *monitor, struct gpu_user *user, struct feed *feed,
                      pid_t pid)
{
    if (!user->process || user->flags & STATUS_GPU_OFF)
        return;
    readings found = {0};
    if (user->flags & (STATUS_GPU_TRACED | STATUS_GPU_UNTRACED))
        read_nvidia(monitor, pid, &found);
    if (user->flags & STATUS_GPU_UNTRACED)
        estimate(user, feed, &found, monitor->round_ns);
    if (user->drm)
        read_drm(user, pid, &found);
    publish(user, feed, &found);
    free(found.items);
}

void gpu_monitor_free(struct gpu_monitor *monitor)
{
    nvml_close(monitor->nvml);
}
