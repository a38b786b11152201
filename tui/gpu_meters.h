/* The header's rows for GPUs, and what help says about them. */
#pragma once

#include "profile/model/gpus.h"
#include "tui/screen.h"

/* Idle time and device memory, where they are measured; then the devices' readings, while a
 * process uses any. */
void gpu_meters_draw(struct screen *screen, struct area *area);

/* One device in words. Release with free(). */
char *gpu_meters_describe(const struct gpu *gpu);

/* How GPU% is measured, or why it is not. */
const char *gpu_meters_method(const struct summary *summary);
