/* The windows in which launches were traced, and the scaling of their figures to the pauses after
 * them. When zeroed, there is one window that never closes.
 *
 * Context: the sampler thread. */
#pragma once

#include "sampler/shared/gpu_events.h"
#include "wire/metric.h"

#define WINDOW_BITS 8
#define MAX_WINDOWS (1U << WINDOW_BITS)
#define MAX_FORECASTS 8192

struct window {
    int64_t opens_ns, closes_ns, pause_ns;
    bool follows_pause;
    /* Of one that does, or 0: the first launch since, when a wait had last returned by then, and
     * the start of the earliest work. */
    int64_t launched_ns, waited_ns, started_ns;
    /* The number of the latest window that followed a pause. */
    uint32_t resumed;
};

/* What a stack is taken to do in a pause. It is charged as the pause goes by. */
struct forecast {
    /* `stack` is 0 where there is none. */
    uint32_t stack, thread, window;
    enum metric metric;
    int64_t amount, charged;
};

struct gpu_windows {
    /* By number, wrapping around. */
    struct window all[MAX_WINDOWS];
    uint32_t latest;
    /* 0 while tracing goes on. */
    int64_t ended_ns;
    /* The untraced time before the latest window. */
    int64_t paused_ns;
    /* Time in windows, and the part of it that tracing itself added. The past fades. */
    double traced_ns, added_ns;
    struct forecast forecasts[MAX_FORECASTS];
};

struct gpu_charge {
    uint32_t stack, thread, window;
    enum metric metric;
    /* `added` is the part that there would not have been without tracing. */
    int64_t amount, added;
};

struct sampler;

struct window *gpu_windows_get(struct gpu_windows *windows, uint32_t number);
/* The latest, up to that one, that followed a pause. */
struct window *gpu_windows_resumed(struct gpu_windows *windows, uint32_t number);
/* When launches stop counting for it; INT64_MAX if that is not known yet. */
int64_t gpu_windows_end_of(struct gpu_windows *windows, uint32_t number);

void gpu_windows_open(struct gpu_windows *windows, const struct window_event *event);

/* Adds to the totals, and to the forecast for the window's pause. */
void gpu_windows_charge(struct sampler *sampler, struct gpu_charge charge);

/* Charges the part of each forecast that has gone by. */
void gpu_windows_settle(struct sampler *sampler, int64_t now_ns);

int64_t gpu_windows_untraced_ns(struct gpu_windows *windows, int64_t now_ns);
