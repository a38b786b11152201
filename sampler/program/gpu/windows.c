#include "sampler/program/gpu/windows.h"

#include "base/clock.h"
#include "base/number.h"
#include "sampler/program/gpu/activity.h"
#include "sampler/program/gpu/driver_calls.h"
#include "sampler/shared/countdown.h"
#include "sampler/shared/gpu_events.h"

/* Long enough to hold several steps of a loop that launches this often. */
#define WINDOW_NS (50 * NS_PER_MS)
/* On average. A change in the program goes unseen for as long. */
#define LONGEST_PAUSE_NS NS_PER_S
/* So that a short program is exact. */
#define FREE_LAUNCHES 25000
/* As shares of the active time: the most to pay for tracing all, and what windows aim for. */
#define AFFORDABLE 0.03
#define BUDGET 0.015
/* Of traced time, over which the past fades. */
#define HORIZON_NS 1e9
#define LINGER_NS (10 * NS_PER_MS)

/* What tracing every launch has lately cost, as a share of the time. */
static double read_cost(struct gpu_state *gpu)
{
    struct window_plan *plan = &gpu->plan;
    int64_t cost_ns = gpu->meter.cost_ns, active_ns = gpu->meter.active_ns;
    double new_ns = (double)(active_ns - plan->read_active_ns);
    double kept = HORIZON_NS / (HORIZON_NS + new_ns);
    plan->cost_ns = plan->cost_ns * kept + (double)(cost_ns - plan->read_cost_ns);
    plan->active_ns = plan->active_ns * kept + new_ns;
    plan->read_cost_ns = cost_ns;
    plan->read_active_ns = active_ns;
    return plan->active_ns > 0 ? plan->cost_ns / plan->active_ns : 0;
}

/* 0 if every launch can be traced. */
static int64_t choose_pause(struct gpu_state *gpu)
{
    double cost = read_cost(gpu);
    if (gpu->meter.launches < FREE_LAUNCHES || cost <= AFFORDABLE)
        return 0;
    int64_t mean_ns = number_min((int64_t)(WINDOW_NS * (cost / BUDGET - 1)), LONGEST_PAUSE_NS);
    /* At random, so that windows never fall in step with a training loop. */
    gpu->plan.random = gpu->plan.random ?: (uint64_t)clock_now();
    return mean_ns / 2 + (int64_t)(random_next(&gpu->plan.random) % (uint64_t)mean_ns);
}

static void open_window(const struct process *process, const struct cupti *cupti)
{
    struct gpu_state *gpu = &process->shared->gpu;
    struct window_plan *plan = &gpu->plan;
    int64_t pause_ns = choose_pause(gpu);
    if (!pause_ns && !plan->next_opens_ns)
        return;
    /* Reserved first, so that the window's launches all come after it. */
    struct window_event *window = shared_reserve(process, sizeof *window);
    if (!window)
        return;
    *window = (struct window_event){EVENT_GPU_WINDOW, !gpu->sees_launches, .closes_ns = INT64_MAX};
    /* Callbacks go on first and off last, so that no work lacks its launch. */
    if (window->follows_pause) {
        driver_calls_switch_launches(cupti, gpu, true);
        activity_switch(cupti, true);
    }
    window->opens_ns = clock_now();
    if (pause_ns) {
        window->closes_ns = window->opens_ns + WINDOW_NS;
        /* The last pause was longer than planned, by as much as this thread is late. */
        window->pause_ns = pause_ns + window->opens_ns - (plan->next_opens_ns ?: window->opens_ns);
    }
    plan->opening_launches = gpu->meter.launches;
    plan->closes_ns = pause_ns ? window->closes_ns : 0;
    plan->next_opens_ns = pause_ns ? window->closes_ns + pause_ns : 0;
    ring_commit(window);
}

int64_t windows_step(const struct process *process, const struct cupti *cupti)
{
    struct gpu_state *gpu = &process->shared->gpu;
    struct window_plan *plan = &gpu->plan;
    int64_t now_ns = clock_now();
    if (now_ns >= plan->next_opens_ns)
        open_window(process, cupti);
    if (!plan->next_opens_ns)
        return INT64_MAX;
    if (now_ns < plan->closes_ns)
        return plan->closes_ns;
    /* Only a launch shows whether the device was still at work on those of the last pause. */
    if (gpu->sees_launches && gpu->meter.launches == plan->opening_launches)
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
