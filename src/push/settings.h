/* What pytop tells its helper: the options of pushing as they were typed, each followed by its
 * value. For --serve, that comes first, and variables stand in for the options that are missing. */
#pragma once

#include <stdbool.h>

struct settings {
    /* Ended by NULL. */
    char *const *words;
    bool takes_variables;
};

struct setting {
    /* The option or the variable, for messages; and NULL if neither is given. */
    const char *origin, *value;
};

struct settings settings_of(char *const *words);

/* The next value of a repeatable option, or NULL. It moves `settings` past that. */
const char *settings_next(struct settings *settings, const char *option);

struct setting settings_find(struct settings settings, const char *option, const char *variable);

/* An empty variable counts as unset. */
struct setting settings_variable(const char *variable);

/* A path that holds after the helper has left its directory. Release with free(). */
char *settings_absolute_path(const char *path);
