/* NVIDIA's devices, by the driver's management library. It only ever reads. */
#pragma once

#include <sys/types.h>

#include "wire/record.h"

struct nvml;

/* NULL without the library, a driver or permission. */
struct nvml *nvml_open(void);
void nvml_close(struct nvml *nvml);

/* Reads every device. A process's share is of the time since the last call. */
void nvml_poll(struct nvml *nvml);

size_t nvml_count(const struct nvml *nvml);

/* A device and that process's part in it, as last polled; `process` is left 0. */
struct record_gpu nvml_reading(const struct nvml *nvml, size_t index, pid_t pid);
