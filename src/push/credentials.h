/* The headers that the user gives for one store. Any of them may be secret, so no message has their
 * values. */
#pragma once

#include "push/pairs.h"

struct credentials {
    struct pairs headers;
    /* NULL unless Authorization is from a file. */
    char *file;
};

/* From those variables, which NULL ends; and from pytop's own two for Authorization. */
bool credentials_read(struct credentials *credentials, const char *const *variables,
                      struct error *error);

/* Reads the file again, since tokens are renewed. If that fails, the last value stays. */
void credentials_refresh(struct credentials *credentials);

/* Overwrites what a store's message repeats of them. */
void credentials_conceal(const struct credentials *credentials, char *text);
