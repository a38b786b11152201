#include "sampler/program/gpu/launch.h"

#include "base/clock.h"
#include "sampler/program/core/local.h"
#include "sampler/program/gpu/backward.h"
#include "sampler/program/stack/own_state.h"
#include "sampler/shared/gpu_events.h"
#include "sampler/shared/shared.h"

bool launch_is_made_by(const char *function)
{
    static const char *const verbs[] = {"Launch", "GraphLaunch", "Memcpy", "Memset"};
    const char *verb = function + (strncmp(function, "cuda", 4) == 0 ? 4 : strnlen(function, 2));
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (strncmp(verb, verbs[i], strlen(verbs[i])) == 0)
            return !strstr(verb, "HostFunc");
    return false;
}

static void record(struct process *process, uint32_t correlation)
{
    int64_t start = clock_now();
    struct trace trace;
    struct launch_event event = {
        .type = EVENT_GPU_LAUNCH,
        .correlation = correlation,
        .thread = threads_index(&process->shared->threads, local.thread),
        .caller = backward_find_caller(process, &trace),
    };
    struct own_state state;
    own_state_open(&state, process);
    if (!trace_walk(&trace, process, state.walker, state.frame)) {
        trace.frames[0] = (struct raw_frame){CODE_OMITTED, 0};
        trace.depth = 1;
    }
    trace_add_regions_of_thread(&trace, process, &state.own.reader, state.thread_state);
    own_state_close(&state);
    launch_event_push(process, &event, &trace);
    shared_count_overhead(process->shared, start, trace.walked);
}

void launch_see(struct process *process, const struct cupti_call *call)
{
    if (call->site != SITE_ENTER || !process->active || process->hands_off ||
        process->shared->gpu.phase != GPU_TRACING)
        return;
    /* A runtime call and the driver call inside it have one id. */
    if (local.last_launch == call->correlation + UINT64_C(1))
        return;
    local.last_launch = call->correlation + UINT64_C(1);
    struct aside aside = local_step_aside();
    record(process, call->correlation);
    local_step_back(aside);
}
