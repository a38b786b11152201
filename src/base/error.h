/* A failure's message for the user: one line with the cause and the way out. */
#pragma once

#include <stdbool.h>

struct error {
    char message[1024];
};

/* Always returns false, so that a failing function can end with `return error_set(...)`. */
bool error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
