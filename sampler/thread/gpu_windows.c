#include "sampler/thread/gpu_windows.h"

#include "base/hash.h"
#include "base/number.h"
#include "sampler/thread/sampler.h"

/* Of traced_ns and added_ns, at each window. */
#define KEPT 0.9
#define MOST_ADDED 0.5

struct window *gpu_windows_get(struct gpu_windows *windows, uint32_t number)
{
    return &windows->all[number % MAX_WINDOWS];
}

struct window *gpu_windows_resumed(struct gpu_windows *windows, uint32_t number)
{
    return gpu_windows_get(windows, gpu_windows_get(windows, number)->resumed);
}

int64_t gpu_windows_end_of(struct gpu_windows *windows, uint32_t number)
{
    int64_t closes_ns = gpu_windows_get(windows, number)->closes_ns ?: INT64_MAX;
    return number == windows->latest
               ? closes_ns
               : number_min(closes_ns, gpu_windows_get(windows, number + 1)->opens_ns);
}

int64_t gpu_windows_untraced_ns(struct gpu_windows *windows, int64_t now_ns)
{
    int64_t end_ns = gpu_windows_end_of(windows, windows->latest);
    return windows->paused_ns + number_max((windows->ended_ns ?: now_ns) - end_ns, 0);
}

void gpu_windows_open(struct gpu_windows *windows, const struct window_event *event)
{
    windows->paused_ns = gpu_windows_untraced_ns(windows, event->opens_ns);
    uint32_t resumed = gpu_windows_get(windows, windows->latest++)->resumed;
    *gpu_windows_get(windows, windows->latest) = (struct window){
        .opens_ns = event->opens_ns,
        .closes_ns = event->closes_ns,
        .pause_ns = event->pause_ns,
        .follows_pause = event->follows_pause,
        .resumed = event->follows_pause ? windows->latest : resumed,
    };
    windows->ended_ns = event->is_last ? event->opens_ns : 0;
    windows->traced_ns *= KEPT;
    windows->added_ns *= KEPT;
}

static void charge_until(struct sampler *sampler, struct forecast *forecast, int64_t now_ns)
{
    struct gpu_windows *windows = &sampler->gpu_windows;
    const struct window *window = gpu_windows_get(windows, forecast->window);
    int64_t gone_ns =
        number_within(number_min(now_ns, windows->ended_ns ?: INT64_MAX) - window->closes_ns, 0,
                      window->pause_ns);
    /* Untraced, the program gets further in the same time. */
    double added = windows->traced_ns > 0 ? windows->added_ns / windows->traced_ns : 0;
    double pace = 1 / (1 - (added < MOST_ADDED ? added : MOST_ADDED));
    int64_t due = number_from_double((double)forecast->amount * pace * (double)gone_ns /
                                     (double)(window->closes_ns - window->opens_ns));
    if (due > forecast->charged) {
        totals_at(sampler, forecast->stack, forecast->thread)[forecast->metric] +=
            due - forecast->charged;
        forecast->charged = due;
    }
    if (gone_ns == window->pause_ns || windows->ended_ns)
        *forecast = (struct forecast){0};
}

void gpu_windows_charge(struct sampler *sampler, struct gpu_charge charge)
{
    struct gpu_windows *windows = &sampler->gpu_windows;
    totals_at(sampler, charge.stack, charge.thread)[charge.metric] += charge.amount;
    if (!gpu_windows_get(windows, charge.window)->pause_ns || !charge.amount)
        return;
    if (charge.metric == METRIC_GPU_IDLE || charge.metric == METRIC_GPU_BUSY) {
        windows->traced_ns += (double)charge.amount;
        windows->added_ns += (double)charge.added;
    }
    uint64_t hash = hash_word(hash_word((uint64_t)charge.stack << 32 | charge.thread) +
                              (charge.window << 8 | charge.metric));
    struct forecast *forecast = &windows->forecasts[hash % MAX_FORECASTS];
    if (forecast->stack && (forecast->stack != charge.stack || forecast->thread != charge.thread ||
                            forecast->window != charge.window || forecast->metric != charge.metric))
        charge_until(sampler, forecast, INT64_MAX);
    if (!forecast->stack)
        *forecast =
            (struct forecast){charge.stack, charge.thread, charge.window, charge.metric, 0, 0};
    forecast->amount += charge.amount - charge.added;
}

void gpu_windows_settle(struct sampler *sampler, int64_t now_ns)
{
    struct gpu_windows *windows = &sampler->gpu_windows;
    for (size_t i = 0; windows->latest && i < MAX_FORECASTS; i++)
        if (windows->forecasts[i].stack)
            charge_until(sampler, &windows->forecasts[i], now_ns);
}
