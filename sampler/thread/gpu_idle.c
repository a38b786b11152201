#include "sampler/thread/gpu_idle.h"

#include "base/clock.h"
#include "base/number.h"
#include "sampler/thread/sampler.h"

/* By this much, records can come out of order. */
#define DISORDER_NS (400 * NS_PER_MS)
/* Work that started later than this after its launch had to wait for the device. A shorter delay
 * may be the call's own, and is taken for a backlog of only a few times its length. */
#define PROMPT_NS (2 * NS_PER_MS)
#define BACKLOG_PER_DELAY 4
/* The longest that work from a pause is taken to go on, with no sign of it. */
#define BACKLOG_NS (2 * NS_PER_S)
/* Where several threads launch, how long to wait and see which of them ends a gap. */
#define OPEN_GAP_NS (5 * NS_PER_S)
/* A device that is further behind than this many launches has not been held up by them. */
#define MOST_DELAYING_LAUNCHES 32

static void put(struct gpu_idle *idle, struct device_work work)
{
    size_t at = idle->count++;
    for (; at && idle->waiting[(at - 1) / 2].start_ns > work.start_ns; at = (at - 1) / 2)
        idle->waiting[at] = idle->waiting[(at - 1) / 2];
    idle->waiting[at] = work;
}

static void start_earliest(struct gpu_idle *idle)
{
    struct device_work *heap = idle->waiting, last = heap[--idle->count];
    idle->busy_until_ns = number_max(idle->busy_until_ns, heap->end_ns);
    idle->trail = heap->trail;
    idle->delay_ns = number_min(idle->delay_ns + idle->launch_cost_ns,
                                MOST_DELAYING_LAUNCHES * idle->launch_cost_ns);
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < idle->count; at = child) {
        child += child + 1 < idle->count && heap[child + 1].start_ns < heap[child].start_ns;
        if (heap[child].start_ns >= last.start_ns)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
}

/* A gap is the doing of the thread that ends it; or else of the one that launched last; or, once
 * that has ended, of the program's first. */
static const struct trail_step *find_step(const struct sampler *sampler, bool is_gap,
                                          int64_t *until_ns)
{
    const struct gpu_idle *idle = &sampler->gpu_idle;
    const uint32_t trails[] = {idle->waiting->trail, idle->trail, FIRST_TRAIL};
    for (size_t i = !(is_gap && idle->count); i < COUNT_OF(trails); i++) {
        int64_t changes_ns;
        const struct trail_step *step =
            gpu_trail_find(&sampler->gpu_trails[trails[i]], idle->charged_ns, &changes_ns);
        *until_ns = number_min(*until_ns, changes_ns);
        if (step && (i || step->thread == idle->waiting->host))
            return step;
    }
    return NULL;
}

static void charge(struct sampler *sampler, enum metric metric, int64_t end_ns)
{
    struct gpu_idle *idle = &sampler->gpu_idle;
    bool is_gap = metric == METRIC_GPU_IDLE;
    while (idle->charged_ns < end_ns) {
        int64_t until_ns = end_ns;
        const struct trail_step *step = find_step(sampler, is_gap, &until_ns);
        int64_t ns = until_ns - idle->charged_ns;
        int64_t added_ns = is_gap ? number_min(ns, idle->delay_ns) : 0;
        gpu_windows_charge(sampler, (struct gpu_charge){step ? step->stack : OMITTED_STACK,
                                                        step ? step->thread : THREAD_SHORT_LIVED,
                                                        idle->window, metric, ns, added_ns});
        idle->delay_ns -= added_ns;
        idle->charged_ns += ns;
    }
    idle->delay_ns = is_gap ? 0 : idle->delay_ns;
}

static bool is_anyone_waiting(const struct shared *shared)
{
    for (int index = 0; index < shared->threads.used; index++)
        if (shared->threads.phases[index] == PHASE_LIVE &&
            shared_waits_for_gpu(shared, &shared->threads.all[index]))
            return true;
    return false;
}

/* Accounts for the device's work on the launches of the pause before a window. If it had finished
 * by the first launch, only a wait can have seen when. False if nothing is known yet. */
static bool add_backlog(struct sampler *sampler, const struct window *window, bool must_guess)
{
    struct gpu_idle *idle = &sampler->gpu_idle;
    if (!window->started_ns && !must_guess &&
        (clock_now() - (window->launched_ns ?: window->opens_ns) < BACKLOG_NS ||
         is_anyone_waiting(sampler->shared)))
        return false;
    int64_t delay_ns = window->started_ns ? window->started_ns - window->launched_ns : 0;
    int64_t until_ns = delay_ns > PROMPT_NS  ? window->started_ns
                       : window->launched_ns ? window->waited_ns
                                             : sampler->shared->gpu.waited_ns;
    idle->busy_until_ns = number_max(idle->busy_until_ns, until_ns);
    idle->delay_ns = 0;
    if (delay_ns > PROMPT_NS / 16 && idle->count < MAX_WAITING_WORK)
        put(idle,
            (struct device_work){window->started_ns - BACKLOG_PER_DELAY * delay_ns,
                                 window->started_ns, idle->waiting->trail, idle->waiting->host});
    return true;
}

static void advance_to(struct sampler *sampler, int64_t limit_ns, bool must_guess)
{
    struct gpu_idle *idle = &sampler->gpu_idle;
    struct gpu_windows *windows = &sampler->gpu_windows;
    if (!idle->charged_ns && idle->count && idle->waiting->start_ns < limit_ns)
        idle->charged_ns = idle->waiting->start_ns;
    if (windows->latest - idle->window >= MAX_WINDOWS)
        idle->window = windows->latest - (MAX_WINDOWS - 1);
    while (idle->charged_ns && idle->charged_ns < limit_ns) {
        struct window *window = gpu_windows_get(windows, idle->window);
        int64_t end_ns = gpu_windows_end_of(windows, idle->window);
        if (idle->charged_ns >= end_ns && idle->window == windows->latest)
            return;
        if (idle->charged_ns >= end_ns) {
            idle->charged_ns =
                number_max(idle->charged_ns, gpu_windows_get(windows, ++idle->window)->opens_ns);
        } else if (idle->count && idle->waiting->start_ns <= idle->charged_ns) {
            start_earliest(idle);
        } else if (window->follows_pause) {
            if (!add_backlog(sampler, window, must_guess))
                return;
            window->follows_pause = false;
        } else {
            bool is_busy = idle->busy_until_ns > idle->charged_ns;
            int64_t until_ns = is_busy       ? idle->busy_until_ns
                               : idle->count ? idle->waiting->start_ns
                                             : INT64_MAX;
            charge(sampler, is_busy ? METRIC_GPU_BUSY : METRIC_GPU_IDLE,
                   number_min(until_ns, number_min(end_ns, limit_ns)));
        }
    }
}

void gpu_idle_add(struct sampler *sampler, struct device_work work)
{
    struct gpu_idle *idle = &sampler->gpu_idle;
    if (idle->count == MAX_WAITING_WORK)
        advance_to(sampler, number_min(idle->waiting->start_ns + 1, clock_now()), true);
    if (idle->count == MAX_WAITING_WORK)
        start_earliest(idle);
    put(idle, work);
    idle->newest_start_ns = number_max(idle->newest_start_ns, work.start_ns);
}

static bool has_several_launchers(const struct sampler *sampler, int64_t now_ns)
{
    int count = 0;
    for (int i = 0; i < MAX_TRAILS; i++)
        count += sampler->gpu_trails[i].launched_ns &&
                 now_ns - sampler->gpu_trails[i].launched_ns < 2 * OPEN_GAP_NS;
    return count > 1;
}

void gpu_idle_advance(struct sampler *sampler, int64_t awaited_ns, int64_t now_ns)
{
    struct gpu_idle *idle = &sampler->gpu_idle;
    const struct launch_meter *meter = &sampler->shared->gpu.meter;
    idle->launch_cost_ns = meter->cost_ns / number_max(meter->launches, 1);
    int64_t ended_ns = sampler->gpu_windows.ended_ns;
    /* The ring had no room for the last window. */
    if (!ended_ns && sampler->shared->gpu.phase != GPU_TRACING)
        return;
    int64_t open_ns = now_ns - (has_several_launchers(sampler, now_ns) ? OPEN_GAP_NS : 0);
    int64_t known_ns = number_min(awaited_ns, number_max(idle->newest_start_ns, open_ns));
    advance_to(sampler, ended_ns ?: known_ns - DISORDER_NS, ended_ns);
}
