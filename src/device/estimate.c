#include "device/estimate.h"

#include <stdlib.h>

#include "base/clock.h"

#define MAX_SAMPLES 512
/* A poll's interval, and as much again by which the driver's figure can trail. */
#define RECENT_NS (2 * NS_PER_S)

void estimate_see(struct estimate *estimate, const struct delta_entry *entry,
                  const struct native_frame *frames, size_t count, int64_t now_ns)
{
    bool in_driver = false;
    for (size_t i = 0; i < count; i++)
        in_driver |= strstr(frames[i].file, "/libcuda.so") != NULL;
    if (!in_driver)
        return;
    struct driver_sample sample = {entry->stack, entry->thread, now_ns};
    if (estimate->samples.count < MAX_SAMPLES)
        ARRAY_PUSH(estimate->samples, sample);
    estimate->samples.items[estimate->seen++ % MAX_SAMPLES] = sample;
}

static void charge(struct feed *feed, uint64_t process, struct driver_sample sample,
                   int64_t time_ns)
{
    struct native_frame frame = {FRAME_DEVICE, DEVICE_FILE,
                                 sample.stack ? "<estimate>" : "<estimate, line unknown>"};
    struct delta_entry entry = {
        .stack = sample.stack, .thread = sample.thread, .values[METRIC_GPU] = time_ns};
    /* The feed has taken these ids before. */
    struct error unused;
    feed_charge(feed, process, &entry, &frame, 1, &unused);
}

void estimate_charge(const struct estimate *estimate, struct feed *feed, uint64_t process,
                     int64_t time_ns, int64_t now_ns)
{
    int64_t recent = 0;
    for (size_t i = 0; i < estimate->samples.count; i++)
        recent += now_ns - estimate->samples.items[i].time_ns < RECENT_NS;
    if (!recent) {
        charge(feed, process, (struct driver_sample){.thread = THREAD_SHORT_LIVED}, time_ns);
        return;
    }
    for (size_t i = 0; i < estimate->samples.count; i++)
        if (now_ns - estimate->samples.items[i].time_ns < RECENT_NS)
            charge(feed, process, estimate->samples.items[i], time_ns / recent);
}

void estimate_free(struct estimate *estimate)
{
    free(estimate->samples.items);
    *estimate = (struct estimate){0};
}
