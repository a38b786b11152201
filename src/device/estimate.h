/* GPU time for lines when launches cannot be traced: a process's own use of the devices, shared out
 * among its recent CPU samples that were inside the CUDA driver. A line that never calls CUDA gets
 * none, but one that waits for the GPU gets time that belongs to the lines which launched it. */
#pragma once

#include "profile/feed/feed.h"

/* With the stream's ids. */
struct driver_sample {
    uint64_t stack, thread;
    int64_t time_ns;
};

/* Empty when zeroed. */
struct estimate {
    /* The latest of all that were seen. */
    ARRAY(struct driver_sample) samples;
    size_t seen;
};

/* Offers a native sample and its frames. */
void estimate_see(struct estimate *estimate, const struct delta_entry *entry,
                  const struct native_frame *frames, size_t count, int64_t now_ns);

/* Charges device time to one of the stream's processes. With no recent sample, no line gets it. */
void estimate_charge(const struct estimate *estimate, struct feed *feed, uint64_t process,
                     int64_t time_ns, int64_t now_ns);

void estimate_free(struct estimate *estimate);
