#include "sampler/program/children/rewrite.h"

#include <unistd.h>

#include "base/environment.h"
#include "base/preload_list.h"

/* The mark, the settings, LD_PRELOAD and the NULL at the end. */
#define ADDED_SLOTS (INHERITED_MAX_SETTINGS + 3)

static size_t count_entries(char *const *environment)
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}

static const char *list_of(char *const *preload)
{
    return preload ? *preload + strlen(PRELOAD_PREFIX) : "";
}

size_t rewrite_size(const struct inherited *inherited, char *const *environment)
{
    return (count_entries(environment) + ADDED_SLOTS) * sizeof(char *) + sizeof PRELOAD_PREFIX ":" +
           strlen(list_of(environment_find(environment, PRELOAD_PREFIX))) +
           (inherited->agent ? strlen(inherited->agent) : 0);
}

char **rewrite_environment(const struct inherited *inherited, enum plan plan,
                           char *const *environment, void *room)
{
    size_t count = count_entries(environment);
    char **out = room, *variable = (char *)(out + count + ADDED_SLOTS);
    char *list = stpcpy(variable, PRELOAD_PREFIX);
    char *const *preload = environment_find(environment, PRELOAD_PREFIX);
    if (plan == PLAN_REMOVE_AGENT)
        preload_list_others(list_of(preload), list);
    for (size_t i = 0; i < count; i++) {
        if (plan == PLAN_ADD_AGENT || environment + i != preload)
            *out++ = environment[i];
        else if (*list)
            *out++ = variable;
    }
    /* After the child's own entries, whose text then follows its arguments as setproctitle expects.
     * An LD_PRELOAD of its own stays for it to see, and the loader heeds the later one. */
    if (plan == PLAN_ADD_AGENT) {
        *out++ = ENV_HIDDEN "=1";
        for (char *const *setting = inherited->settings; *setting; setting++)
            *out++ = *setting;
        stpcpy(stpcpy(stpcpy(list, inherited->agent), ":"), list_of(preload));
        *out++ = variable;
    }
    *out = NULL;
    return room;
}

/* One pointer changes and nothing is freed, so other threads can go on reading the environment. */
void rewrite_own_preload(void)
{
    static char variable[PATH_MAX];
    char **preload = (char **)environment_find(environ, PRELOAD_PREFIX);
    if (!preload || *preload == variable || strlen(*preload) >= sizeof variable)
        return;
    preload_list_others(list_of(preload), stpcpy(variable, PRELOAD_PREFIX));
    __atomic_store_n(preload, variable, __ATOMIC_RELEASE);
}
