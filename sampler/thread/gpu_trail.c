#include "sampler/thread/gpu_trail.h"

#include "base/clock.h"
#include "base/number.h"
#include "sampler/thread/sampler.h"
#include "sampler/thread/snapshot.h"

/* The time between looks grows with the time since the last launch, as a part of it. */
#define SHORTEST_PAUSE_NS (2 * NS_PER_MS)
#define LONGEST_PAUSE_NS (100 * NS_PER_MS)
#define PAUSE_SHARE 32
/* So soon after a launch, a thread is most likely on its way to the next. */
#define BETWEEN_LAUNCHES_NS (200 * NS_PER_US)
/* So that a trail reaches back further than records are late. */
#define SHORTEST_STEP_NS (100 * NS_PER_US)

/* A launch says nothing of the time around it, while a look is a fair sample of that. So the looks
 * between two launches share all the time between them. The end of a wait is known exactly. */
static int64_t time_of_move(const struct trail *trail, int64_t time_ns, bool is_launch)
{
    if (trail->waited_ns > trail->seen_ns && trail->waited_ns < time_ns)
        return trail->waited_ns;
    bool was_launch = trail->seen_ns == trail->launched_ns;
    return was_launch == is_launch ? time_ns - (time_ns - trail->seen_ns) / 2
           : is_launch             ? time_ns
                                   : trail->seen_ns;
}

static void add_step(struct trail *trail, uint32_t stack, int64_t time_ns, bool is_launch)
{
    if (time_ns < trail->seen_ns)
        return;
    const struct trail_step *last = &trail->steps[(trail->count - 1) % TRAIL_STEPS];
    bool is_empty = trail->first == trail->count;
    bool is_new = is_empty || last->thread != trail->thread;
    bool is_brief = is_launch && time_ns - last->since_ns < SHORTEST_STEP_NS;
    if (is_new || (last->stack != stack && !is_brief)) {
        int64_t since_ns = is_new ? time_ns : time_of_move(trail, time_ns, is_launch);
        trail->steps[trail->count++ % TRAIL_STEPS] =
            (struct trail_step){since_ns, stack, trail->thread};
        trail->first += trail->count - trail->first > TRAIL_STEPS;
    }
    trail->seen_ns = time_ns;
}

static void give_to(struct sampler *sampler, struct trail *trail, int index)
{
    trail->index = index;
    trail->thread = watch_id_of(sampler, index);
    trail->clock_ns = 0;
}

static void follow_first_thread(struct sampler *sampler)
{
    int index = threads_first(&sampler->shared->threads);
    if (index != NO_THREAD)
        give_to(sampler, &sampler->gpu_trails[FIRST_TRAIL], index);
}

uint32_t gpu_trail_add_launch(struct sampler *sampler, int index, uint32_t stack, int64_t time_ns)
{
    uint32_t thread = watch_id_of(sampler, index);
    struct trail *trails = sampler->gpu_trails, *trail = &trails[FIRST_TRAIL + 1];
    if (!trails[FIRST_TRAIL].thread)
        follow_first_thread(sampler);
    for (int i = 0; i < MAX_TRAILS && trail->thread != thread; i++)
        if (trails[i].thread == thread ||
            (i != FIRST_TRAIL && trails[i].launched_ns < trail->launched_ns))
            trail = &trails[i];
    if (trail->thread != thread)
        give_to(sampler, trail, index);
    add_step(trail, stack, time_ns, true);
    trail->launched_ns = time_ns;
    trail->clock_ns = 0;
    return (uint32_t)(trail - trails);
}

static bool has_ended(const struct sampler *sampler, const struct trail *trail)
{
    return sampler->shared->threads.phases[trail->index] != PHASE_LIVE ||
           sampler->watches.all[trail->index].id != trail->thread;
}

static void look_up(struct sampler *sampler, struct trail *trail, int64_t now_ns)
{
    pid_t tid = sampler->shared->threads.all[trail->index].tid;
    int64_t clock_ns = clock_read(os_thread_clock(tid, OS_CLOCK_PRECISE));
    if (clock_ns == trail->clock_ns) {
        trail->seen_ns = now_ns;
        return;
    }
    uint32_t thread = trail->thread;
    uintptr_t state = snapshot_thread_state(sampler, trail->index, now_ns);
    struct snapshot snapshot;
    /* Reading takes in events, which can give the trail to another. */
    if (!state || !snapshot_read(sampler, trail->index, state, &snapshot) ||
        trail->thread != thread || trail->seen_ns > now_ns)
        return;
    uint32_t stack = stacks_find(sampler, snapshot.trace.frames, snapshot.trace.depth).id;
    if (!stack)
        return;
    trail->waited_ns = sampler->shared->gpu.waited_ns;
    add_step(trail, stack, now_ns, false);
    trail->clock_ns = clock_ns;
}

int64_t gpu_trail_follow(struct sampler *sampler, int64_t now_ns)
{
    int64_t next_ns = INT64_MAX, launched_ns = 0, shortest_ns = 0;
    struct gpu_windows *windows = &sampler->gpu_windows;
    int64_t resumed_ns = gpu_windows_resumed(windows, windows->latest)->opens_ns;
    for (int i = MAX_TRAILS - 1; i >= FIRST_TRAIL; i--) {
        struct trail *trail = &sampler->gpu_trails[i];
        launched_ns = number_max(launched_ns, trail->launched_ns);
        if (!trail->thread || trail->index == NO_THREAD)
            continue;
        if (has_ended(sampler, trail)) {
            add_step(trail, 0, now_ns, false);
            trail->thread = 0;
            continue;
        }
        /* It may have launched unseen until the window opened. */
        int64_t quiet_ns =
            now_ns - number_max(i == FIRST_TRAIL ? launched_ns : trail->launched_ns, resumed_ns);
        int64_t pause_ns =
            number_within(quiet_ns / PAUSE_SHARE, SHORTEST_PAUSE_NS, LONGEST_PAUSE_NS);
        bool was_launch = trail->seen_ns == trail->launched_ns;
        if (now_ns - trail->seen_ns >= (was_launch ? BETWEEN_LAUNCHES_NS : pause_ns / 2))
            look_up(sampler, trail, now_ns);
        next_ns = number_min(next_ns, now_ns + pause_ns);
        shortest_ns += SHORTEST_PAUSE_NS / 2;
    }
    return number_max(next_ns, now_ns + shortest_ns);
}

const struct trail_step *gpu_trail_find(const struct trail *trail, int64_t time_ns,
                                        int64_t *until_ns)
{
    uint64_t low = trail->first, high = trail->count;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (trail->steps[middle % TRAIL_STEPS].since_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    *until_ns = low < trail->count ? trail->steps[low % TRAIL_STEPS].since_ns : INT64_MAX;
    const struct trail_step *step = &trail->steps[(low - 1) % TRAIL_STEPS];
    return low > trail->first && step->stack ? step : NULL;
}
