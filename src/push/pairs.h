/* Keys with one value each: labels, attributes or headers. Empty when zeroed. */
#pragma once

#include "base/alloc.h"
#include "base/error.h"

struct pair {
    char *key, *value;
};

struct pairs {
    ARRAY(struct pair) all;
    bool ignores_case;
};

/* NULL if there is none. */
const char *pairs_find(const struct pairs *pairs, const char *key);

/* Copies both, and replaces any value that the key had. */
void pairs_set(struct pairs *pairs, const char *key, const char *value);
void pairs_set_all(struct pairs *pairs, const struct pairs *others);

/* Sets those of an environment variable in OpenTelemetry's syntax: "key=value,key=value", with
 * %XX escapes. One without a value is left out. The message quotes nothing, as it may be secret. */
bool pairs_read_variable(struct pairs *pairs, const char *variable, struct error *error);

/* A copy without the white space at either end. */
char *pairs_trim(struct span text);

void pairs_free(struct pairs *pairs);
