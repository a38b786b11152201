/* JSON strings from any bytes: those that are not UTF-8 are spelled \xNN. */
#pragma once

#include <jansson.h>

#include "base/span.h"

json_t *json_from_bytes(struct span bytes);

static inline json_t *json_from_text(const char *text)
{
    return json_from_bytes(span_of(text));
}

/* The string under `key`; "" if there is none. */
static inline const char *json_text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

/* The number under `key`; 0 if there is none. */
static inline json_int_t json_integer_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static inline bool json_true_at(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}
