#include "sampler/program/gpu/windows.h"

#include "base/clock.h"
#include "base/number.h"
#include "sampler/program/gpu/activity.h"
#include "sampler/program/gpu/driver_calls.h"
#include "sampler/shared/countdown.h"
#include "sampler/shared/gpu_events.h"

/* On average. A change in the program goes unseen for as long. */
#define LONGEST_PAUSE_NS (500 * NS_PER_MS)
/* So that a short program is exact. */
#define FREE_LAUNCHES 25000
/* As shares of the active time: the most to pay for tracing all, and what windows aim for. */
#define AFFORDABLE 0.03
#define BUDGET 0.015
/* As a share of all time. */
#define NEGLIGIBLE 0.01
/* A program that is active for less of the time launches in bursts. Few windows would miss them by
 * chance, so its pauses are at most this part of the time for which it has needed any. */
#define STEADY 0.7
#define BURSTY_PAUSE_SHARE 100
/* Of traced time, over which the past fades. */
#define HORIZON_NS 3e8
#define LINGER_NS (10 * NS_PER_MS)
#define FEW_LAUNCHES 16

static void read_meter(struct gpu_state *gpu, int64_t now_ns)
{
    struct window_plan *plan = &gpu->plan;
    int64_t cost_ns = gpu->meter.cost_ns, active_ns = gpu->meter.active_ns;
    double traced_ns = gpu->sees_launches && plan->read_ns ? (double)(now_ns - plan->read_ns) : 0;
    double kept = HORIZON_NS / (HORIZON_NS + traced_ns);
    plan->cost_ns = plan->cost_ns * kept + (double)(cost_ns - plan->read_cost_ns);
    plan->active_ns = plan->active_ns * kept + (double)(active_ns - plan->read_active_ns);
    plan->traced_ns = plan->traced_ns * kept + traced_ns;
    plan->read_ns = now_ns;
    plan->read_cost_ns = cost_ns;
    plan->read_active_ns = active_ns;
    if (plan->cost_ns <= NEGLIGIBLE * plan->traced_ns)
        plan->costly_since_ns = now_ns;
}

/* 0 if every launch is to be traced. */
static int64_t choose_pause(struct gpu_state *gpu, int64_t now_ns)
{
    struct window_plan *plan = &gpu->plan;
    double cost = plan->active_ns > 0 ? plan->cost_ns / plan->active_ns : 0;
    if (gpu->meter.launches < FREE_LAUNCHES || cost <= AFFORDABLE)
        return 0;
    int64_t mean_ns =
        number_min(number_from_double(WINDOW_NS * (cost / BUDGET - 1)), LONGEST_PAUSE_NS);
    if (plan->active_ns < STEADY * plan->traced_ns)
        mean_ns = number_min(mean_ns, (now_ns - plan->costly_since_ns) / BURSTY_PAUSE_SHARE);
    mean_ns = number_min(mean_ns, gpu->longest_pause_ns);
    if (mean_ns < WINDOW_NS)
        return 0;
    /* At random, so that windows never fall in step with a training loop. */
    return mean_ns / 2 + (int64_t)(random_next(&plan->random) % (uint64_t)mean_ns);
}

static void open_window(const struct process *process, const struct cupti *cupti, int64_t now_ns)
{
    struct gpu_state *gpu = &process->shared->gpu;
    struct window_plan *plan = &gpu->plan;
    int64_t pause_ns = choose_pause(gpu, now_ns);
    if (!pause_ns && !plan->next_opens_ns)
        return;
    /* Callbacks go on first and off last, so that no work lacks its launch. */
    if (!gpu->sees_launches) {
        driver_calls_switch_launches(cupti, gpu, true);
        activity_switch(cupti, true);
        plan->has_paused = true;
    }
    /* Reserved first, so that the window's launches all come after it. */
    struct window_event *window = shared_reserve(process, sizeof *window);
    if (!window)
        return;
    *window =
        (struct window_event){EVENT_GPU_WINDOW, plan->has_paused, false, clock_now(), INT64_MAX, 0};
    /* The last pause was longer than planned by as much, unless the whole process was stopped. */
    int64_t late_ns = plan->next_opens_ns ? window->opens_ns - plan->next_opens_ns : 0;
    if (pause_ns) {
        window->closes_ns = window->opens_ns + WINDOW_NS;
        window->pause_ns = pause_ns + number_min(late_ns, WINDOW_NS);
    }
    plan->has_paused = false;
    plan->opening_launches = gpu->meter.launches;
    plan->closes_ns = pause_ns ? window->closes_ns : 0;
    plan->next_opens_ns = pause_ns ? window->closes_ns + pause_ns : 0;
    ring_commit(window);
    /* It follows the launching threads only while it knows that they are traced. */
    control_request_drain(&process->shared->control);
}

int64_t windows_step(const struct process *process, const struct cupti *cupti)
{
    struct gpu_state *gpu = &process->shared->gpu;
    struct window_plan *plan = &gpu->plan;
    int64_t now_ns = clock_now();
    read_meter(gpu, now_ns);
    if (now_ns >= plan->next_opens_ns)
        open_window(process, cupti, now_ns);
    if (!plan->next_opens_ns)
        return INT64_MAX;
    if (now_ns < plan->closes_ns)
        return plan->closes_ns;
    /* Staying on costs nothing then. Only a launch shows whether the device was still at work on
     * those of the last pause, and only traced time that the program has calmed down. */
    if (gpu->sees_launches && gpu->meter.launches < plan->opening_launches + FEW_LAUNCHES)
        return now_ns + LINGER_NS;
    if (gpu->sees_launches) {
        activity_switch(cupti, false);
        driver_calls_switch_launches(cupti, gpu, false);
    }
    return number_max(plan->next_opens_ns, now_ns + LINGER_NS);
}

void windows_end(const struct process *process, int64_t end_ns)
{
    struct window_event *window = shared_reserve(process, sizeof *window);
    if (!window)
        return;
    *window = (struct window_event){EVENT_GPU_WINDOW, .is_last = true, end_ns, end_ns, 0};
    ring_commit(window);
}
