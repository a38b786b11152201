/* The header's rows for GPUs, and what help says about them. */
#pragma once

#include "profile/model/gpus.h"
#include "tui/screen.h"

/* Takes no room while no process uses a GPU, nor once the run has finished. */
void gpu_meters_draw(const struct screen *screen, struct area *area);

/* One device in words. Release with free(). */
char *gpu_meters_describe(const struct gpu *gpu);

/* How GPU% is measured, or why it is not. */
const char *gpu_meters_method(const struct summary *summary);
