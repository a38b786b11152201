#include "sampler/program/gpu/origin.h"

#include "base/clock.h"
#include "sampler/program/core/local.h"
#include "sampler/program/gpu/callers.h"
#include "sampler/program/stack/signature.h"
#include "sampler/program/stack/spare_stack.h"

/* A training loop makes the same few calls all the time, so each stack is walked only once. */
static uint32_t push(struct process *process, struct gpu_call_event *event, struct trace *trace)
{
    event->caller = (int16_t)callers_find(process, trace);
    struct own_state state;
    own_state_open(&state, process);
    event->signature = event->caller == NO_CALLER ? signature_of_stack(&state).hash : 0;
    _Atomic uint64_t *sent = shared_signature(process->shared, event->signature);
    if (!state.frame || (event->signature && *sent == event->signature)) {
        gpu_call_event_push(process, event, NULL);
    } else {
        /* The same frames can work for another label next time. */
        if (!own_state_trace(&state, trace) || trace->naming.count)
            event->signature = 0;
        if (gpu_call_event_push(process, event, trace) && event->signature)
            *sent = event->signature;
    }
    own_state_close(&state);
    return state.walked;
}

static SLOW_PATH uint32_t push_on_own_stack(struct process *process, struct gpu_call_event *event)
{
    struct trace trace;
    return push(process, event, &trace);
}

int64_t origin_push(struct process *process, struct gpu_call_event *event)
{
    struct aside aside = local_step_aside();
    event->time_ns = clock_now();
    event->thread = threads_index(&process->shared->threads, local.thread);
    uint32_t walked;
    if (local.spare && !local.spare_trace_in_use) {
        local.spare_trace_in_use = true;
        walked = push(process, event, &local.spare->trace);
        local.spare_trace_in_use = false;
    } else {
        walked = push_on_own_stack(process, event);
    }
    int64_t took_ns = shared_count_overhead(process->shared, event->time_ns, walked);
    local_step_back(aside);
    return took_ns;
}
