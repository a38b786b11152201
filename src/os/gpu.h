/* One process's use of GPUs, as far as the kernel itself counts it: AMD's, Intel's and others, but
 * not NVIDIA's. Not for the agent. */
#pragma once

#include <sys/types.h>

#include "wire/record.h"

struct os_gpus;

struct os_gpus *os_gpus_new(void);
void os_gpus_free(struct os_gpus *gpus);

/* Returns the number of devices. Busy shares are of the time since the last call. */
size_t os_gpus_poll(struct os_gpus *gpus, pid_t pid);

/* `process` is left 0. */
struct record_gpu os_gpus_reading(const struct os_gpus *gpus, size_t index);
