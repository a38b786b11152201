/* Programs that run someone else's code, and how their commands name it. */
#pragma once

#include "base/span.h"

/* Each text is a list of words with spaces between them, or NULL. */
struct runner {
    /* Its commands and top packages. */
    const char *names;
    /* Options whose value is the application, as in "-A shop". */
    const char *app_options;
    /* Environment variables that hold it. */
    const char *variables;
    /* Options whose value is a file of settings, the file that is read without them, and the
     * setting that holds it. */
    const char *file_options, *default_file, *settings;
    /* Its argument is the application, as in "gunicorn shop:app". */
    bool serves;
    /* It runs "-m package", as the interpreter does. */
    bool wraps;
};

/* By a command's name or a top package's. NULL for what is not a runner. */
const struct runner *runner_find(struct span name);

/* Whether a server's option stands alone. One that is not known is taken to have a value. */
bool runner_is_flag(struct span option);

bool runner_list_has(const char *list, struct span word);
