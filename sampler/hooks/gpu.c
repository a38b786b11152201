/* Where NVIDIA's driver and CUPTI call the agent, and where the program calls CUPTI. */
#include "sampler/hooks/global.h"
#include "sampler/hooks/table.h"
#include "sampler/hooks/torch.h"
#include "sampler/program/gpu/activity.h"
#include "sampler/program/gpu/driver_calls.h"
#include "sampler/program/gpu/tracing.h"

static void see_call(void *context, uint32_t domain, uint32_t id, const void *call)
{
    (void)context, (void)domain;
    driver_calls_see(&agent.process, id, call);
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *max_records = 0;
    activity_give_buffer(&agent.process.shared->gpu, buffer, size);
}

static void take_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t filled)
{
    (void)size;
    activity_take_buffer(&agent.process, &agent.cupti, context, stream, buffer, filled);
}

static void at_exit(void)
{
    tracing_finish(&agent);
}

/* CUPTI serves one client, and the next five are the calls by which another can begin. */
static const struct real *yielded(void)
{
    tracing_yield(&agent);
    return &real;
}

uint32_t hook_cupti_subscribe(void **subscriber, cupti_callback *callback, void *context)
{
    return yielded()->cuptiSubscribe(subscriber, callback, context);
}

uint32_t hook_cupti_subscribe_v2(void **subscriber, cupti_callback *callback, void *context,
                                 void *parameters)
{
    return yielded()->cuptiSubscribe_v2(subscriber, callback, context, parameters);
}

uint32_t hook_cupti_register(cupti_buffer_request *request, cupti_buffer_return *done)
{
    return yielded()->cuptiActivityRegisterCallbacks(request, done);
}

uint32_t hook_cupti_register_clock(cupti_clock *clock)
{
    return yielded()->cuptiActivityRegisterTimestampCallback(clock);
}

uint32_t hook_cupti_enable(uint32_t kind)
{
    return yielded()->cuptiActivityEnable(kind);
}

/* The driver calls this from cuInit. It takes anything but 1 for a failure. */
int hook_initialize_injection(void)
{
    static const struct tracing_hooks hooks = {see_call, give_buffer, take_buffer,
                                               table_install_for_cupti, at_exit};
    if (process_is_profiled(&agent.process) && !agent.process.settings.no_gpu) {
        struct aside aside = local_step_aside();
        tracing_start(&agent, &hooks);
        local_step_back(aside);
        torch_look_for_library();
    }
    return 1;
}

DRIVER_HOOKS(EXPORT_HOOK)
