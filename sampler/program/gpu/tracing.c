#include "sampler/program/gpu/tracing.h"

#include "base/clock.h"
#include "base/number.h"
#include "sampler/program/core/agent_thread.h"
#include "sampler/program/gpu/activity.h"
#include "sampler/program/gpu/callers.h"
#include "sampler/program/gpu/driver_calls.h"
#include "sampler/program/gpu/library.h"
#include "sampler/program/gpu/windows.h"
#include "sampler/shared/futex.h"
#include "sampler/shared/shared.h"

#define FLUSH_INTERVAL_NS (100 * NS_PER_MS)
#define EXIT_PATIENCE_NS (2 * NS_PER_S)
/* Longer, because the program's profiler fails if the agent has not left by then. */
#define RELEASE_PATIENCE_NS (10 * NS_PER_S)

static void release(const struct cupti *cupti, struct gpu_state *gpu)
{
    activity_switch(cupti, false);
    cupti->cuptiActivityFlushAll(FLUSH_FORCED);
    cupti->cuptiUnsubscribe(gpu->subscriber);
}

/* A thread of its own, because the driver's descriptors are not in the sampler's private table. It
 * makes the last calls too, so that nobody waits for ever on a lock of CUPTI's. */
static void *flush_until_ordered(void *context)
{
    struct agent *agent = context;
    struct gpu_state *gpu = &agent->process.shared->gpu;
    local_step_aside();
    gpu->flusher_tid = (int)real.syscall(SYS_gettid);
    real.prctl(PR_SET_NAME, "pytop-gpu", 0, 0, 0);
    int64_t flush_ns = clock_now() + FLUSH_INTERVAL_NS;
    for (int64_t counted_ns = 0, step_ns = 0;;) {
        futex_wait(&gpu->order, ORDER_NONE, number_min(flush_ns, step_ns));
        if (gpu->order != ORDER_NONE || !agent->process.active || agent->process.hands_off)
            break;
        step_ns = windows_step(&agent->process, &agent->cupti);
        if (clock_now() >= flush_ns) {
            activity_pace(gpu);
            if (gpu->buffers_out > 0)
                agent->cupti.cuptiActivityFlushAll(0);
            flush_ns = clock_now() + FLUSH_INTERVAL_NS;
        }
        int64_t used_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
        agent->process.shared->agent_threads_ns += used_ns - counted_ns;
        counted_ns = used_ns;
    }
    if (gpu->order == ORDER_PAUSE)
        return NULL;
    int64_t end_ns = clock_now();
    if (gpu->order == ORDER_FINISH)
        agent->cupti.cuptiActivityFlushAll(FLUSH_FORCED);
    else
        release(&agent->cupti, gpu);
    windows_end(&agent->process, end_ns);
    gpu->phase = gpu->order == ORDER_RELEASE ? GPU_YIELDED : GPU_ENDED;
    gpu->obeyed = true;
    futex_wake(&gpu->obeyed);
    return NULL;
}

static void give_order(struct agent *agent, enum gpu_order order, int64_t patience_ns)
{
    struct gpu_state *gpu = &agent->process.shared->gpu;
    if (gpu->phase != GPU_TRACING || getpid() != agent->process.pid)
        return;
    struct aside aside = local_step_aside();
    atomic_compare_exchange_strong(&gpu->order, &(unsigned){ORDER_NONE}, order);
    futex_wake(&gpu->order);
    for (int64_t deadline = clock_now() + patience_ns; !gpu->obeyed && clock_now() < deadline;)
        futex_wait(&gpu->obeyed, false, deadline);
    local_step_back(aside);
}

void tracing_finish(struct agent *agent)
{
    give_order(agent, ORDER_FINISH, EXIT_PATIENCE_NS);
}

void tracing_yield(struct agent *agent)
{
    give_order(agent, ORDER_RELEASE, RELEASE_PATIENCE_NS);
}

bool tracing_pause(struct agent *agent)
{
    struct gpu_state *gpu = &agent->process.shared->gpu;
    if (gpu->phase != GPU_TRACING ||
        !atomic_compare_exchange_strong(&gpu->order, &(unsigned){ORDER_NONE}, ORDER_PAUSE))
        return false;
    futex_wake(&gpu->order);
    return agent_thread_join(gpu->flusher, agent->process.pid, gpu->flusher_tid);
}

void tracing_resume(struct agent *agent)
{
    struct gpu_state *gpu = &agent->process.shared->gpu;
    gpu->order = ORDER_NONE;
    if (!agent->process.active ||
        agent_thread_create(&gpu->flusher, flush_until_ordered, agent, 0) != 0) {
        gpu->phase = GPU_ENDED;
        release(&agent->cupti, gpu);
        windows_end(&agent->process, clock_now());
    }
}

static enum gpu_phase subscribe(struct agent *agent, const struct tracing_hooks *hooks)
{
    struct gpu_state *gpu = &agent->process.shared->gpu;
    struct cupti *cupti = &agent->cupti;
    /* A second load would find the replacements, and take them for the originals. */
    if (!agent->cupti_loaded && !library_load_cupti(cupti))
        return GPU_NO_LIBRARY;
    if (!agent->cupti_loaded)
        agent->cupti_watched = hooks->listen_for_profilers(cupti);
    agent->cupti_loaded = true;
    if (!agent->cupti_watched || !library_suits_driver(cupti))
        return GPU_REFUSED;
    uint32_t result = cupti->cuptiSubscribe(&gpu->subscriber, hooks->see_call, NULL);
    if (result != TRACER_OK)
        return result == TRACER_TAKEN ? GPU_TAKEN : GPU_REFUSED;
    if (!driver_calls_enable(cupti, gpu) ||
        cupti->cuptiActivityRegisterCallbacks(hooks->give_buffer, hooks->take_buffer) !=
            TRACER_OK ||
        !activity_switch(cupti, true) ||
        agent_thread_create(&gpu->flusher, flush_until_ordered, agent, 0) != 0) {
        release(&agent->cupti, gpu);
        return GPU_REFUSED;
    }
    /* The agent's destructor is too late: CUPTI has shut down by then. */
    atexit(hooks->at_exit);
    callers_enlist(&agent->process);
    gpu->started_ns = clock_now();
    gpu->has_traced = true;
    return GPU_TRACING;
}

void tracing_start(struct agent *agent, const struct tracing_hooks *hooks)
{
    struct gpu_state *gpu = &agent->process.shared->gpu;
    if (atomic_compare_exchange_strong(&gpu->phase, &(enum gpu_phase){GPU_IDLE}, GPU_STARTING))
        gpu->phase = subscribe(agent, hooks);
}
