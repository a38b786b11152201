/* Where NVIDIA's driver and CUPTI call the agent, and where the program calls CUPTI. */
#include "sampler/hooks/global.h"
#include "sampler/program/gpu/activity.h"
#include "sampler/program/gpu/launch.h"
#include "sampler/program/gpu/tracing.h"
#include "sampler/program/redirect.h"
#include "sampler/shared/real.h"

static void see_call(void *context, uint32_t domain, uint32_t id, const void *call)
{
    (void)context, (void)domain, (void)id;
    launch_see(&agent.process, call);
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

static const struct cupti *yielded(void)
{
    tracing_yield(&agent);
    return &agent.cupti;
}

static uint32_t program_subscribes(void **subscriber, cupti_callback *callback, void *context)
{
    return yielded()->cuptiSubscribe(subscriber, callback, context);
}

static uint32_t program_subscribes_v2(void **subscriber, cupti_callback *callback, void *context,
                                      void *parameters)
{
    return yielded()->cuptiSubscribe_v2(subscriber, callback, context, parameters);
}

static uint32_t program_registers(cupti_buffer_request *request, cupti_buffer_return *done)
{
    return yielded()->cuptiActivityRegisterCallbacks(request, done);
}

static uint32_t program_enables(uint32_t kind)
{
    return yielded()->cuptiActivityEnable(kind);
}

/* CUPTI serves one client, and these are the calls by which another can begin. */
static bool listen_for_profilers(void)
{
    const struct cupti *cupti = &agent.cupti;
    const struct redirection redirections[] = {
        {"cuptiSubscribe", cupti->cuptiSubscribe, program_subscribes},
        {"cuptiSubscribe_v2", cupti->cuptiSubscribe_v2, program_subscribes_v2},
        {"cuptiActivityRegisterCallbacks", cupti->cuptiActivityRegisterCallbacks,
         program_registers},
        {"cuptiActivityEnable", cupti->cuptiActivityEnable, program_enables},
    };
    return redirect_calls(redirections, COUNT_OF(redirections));
}

/* The driver calls this from cuInit. It takes anything but 1 for a failure. */
EXPORT int InitializeInjection(void)
{
    if (process_is_profiled(&agent.process) && !agent.process.settings.no_gpu) {
        struct aside aside = local_step_aside();
        tracing_start(&agent, &(struct tracing_hooks){see_call, give_buffer, take_buffer,
                                                      listen_for_profilers, at_exit});
        local_step_back(aside);
    }
    return 1;
}
