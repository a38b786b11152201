#include "push/settings.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/environment.h"

struct settings settings_of(char *const *words)
{
    bool serves = *words && strcmp(*words, SERVE_OPTION) == 0;
    return (struct settings){words + serves, serves};
}

const char *settings_next(struct settings *settings, const char *option)
{
    while (settings->words[0] && settings->words[1]) {
        settings->words += 2;
        if (strcmp(settings->words[-2], option) == 0)
            return settings->words[-1];
    }
    return NULL;
}

struct setting settings_variable(const char *variable)
{
    const char *value = getenv(variable);
    return (struct setting){variable, value && *value ? value : NULL};
}

struct setting settings_find(struct settings settings, const char *option, const char *variable)
{
    const char *value = settings_next(&settings, option);
    return value || !settings.takes_variables ? (struct setting){option, value}
                                              : settings_variable(variable);
}

/* Not realpath: Kubernetes renews a secret by moving a link. */
char *settings_absolute_path(const char *path)
{
    char *directory = path[0] == '/' ? NULL : getcwd(NULL, 0);
    char *absolute = alloc_format("%s%s%s", directory ?: "", directory ? "/" : "", path);
    free(directory);
    return absolute;
}
