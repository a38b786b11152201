#include "sampler/program/environment.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/environment.h"
#include "sampler/shared/glibc_only.h"

static bool is_set(const struct inherited *inherited, const char *name)
{
    const char *value = inherited_setting(inherited, name);
    return value && strcmp(value, "1") == 0;
}

static int read_rate(const struct inherited *inherited)
{
    const char *text = inherited_setting(inherited, ENV_RATE);
    int rate = 0;
    for (; text && *text >= '0' && *text <= '9' && rate <= RATE_MAX_HZ; text++)
        rate = rate * 10 + (*text - '0');
    return rate >= 1 && rate <= RATE_MAX_HZ ? rate : RATE_DEFAULT_HZ;
}

bool environment_read_settings(struct inherited *inherited, struct settings *settings)
{
    const char *socket = inherited_setting(inherited, ENV_SOCKET);
    if (!socket || !*socket || !GLIBC_IS_PRESENT)
        return false;
    if (!getcwd(settings->directory, sizeof settings->directory))
        settings->directory[0] = '\0';

    /* A child that starts in another directory must still find the socket. */
    size_t limit = sizeof(struct sockaddr_un){0}.sun_path;
    if (socket[0] != '/' && settings->directory[0] &&
        (size_t)snprintf(settings->socket, limit, "%s/%s", settings->directory, socket) < limit) {
        setenv(ENV_SOCKET, settings->socket, 1);
        inherited_remember(inherited);
    } else {
        snprintf(settings->socket, sizeof settings->socket, "%s", socket);
    }

    settings->rate_hz = read_rate(inherited);
    settings->period_ns = NS_PER_S / settings->rate_hz;
    settings->cpu_only = is_set(inherited, ENV_CPU_ONLY);
    settings->no_signals = is_set(inherited, ENV_NO_SIGNALS);
    /* Tracing a GPU takes a variable that the program would see. */
    settings->no_gpu = settings->cpu_only || is_set(inherited, ENV_NO_GPU) || inherited->hidden;
    settings->expects_gpu = is_set(inherited, ENV_EXPECT_GPU);
    settings->launched = is_set(inherited, ENV_LAUNCHED) || inherited->hidden;
    settings->connects_once = is_set(inherited, ENV_ONCE);
    return true;
}

bool environment_read_late_settings(struct inherited *inherited, struct settings *settings)
{
    const char *socket = inherited_setting(inherited, ENV_SOCKET);
    if (!socket || *socket != '/' || !environment_read_settings(inherited, settings))
        return false;
    /* Launches cannot be traced, but the collector can still watch the device. */
    settings->no_gpu = settings->cpu_only || is_set(inherited, ENV_NO_GPU);
    return true;
}
