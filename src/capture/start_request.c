#include "capture/start_request.h"

#include "base/alloc.h"
#include "base/environment.h"
#include "base/late_request.h"

char *start_request_new(const char *socket, const char *agent, struct agent_settings settings)
{
    return alloc_format(
        LATE_START ENV_SOCKET "=%s\nLD_PRELOAD=%s\n" ENV_ONCE "=1\n" ENV_RATE "=%d%s%s%s", socket,
        agent, settings.rate_hz ?: RATE_DEFAULT_HZ, settings.cpu_only ? "\n" ENV_CPU_ONLY "=1" : "",
        settings.no_signals ? "\n" ENV_NO_SIGNALS "=1" : "",
        settings.no_gpu ? "\n" ENV_NO_GPU "=1" : "");
}
