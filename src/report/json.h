/* The JSON profile; docs/json.md describes it. */
#pragma once

#include "base/json_text.h"
#include "report/report.h"

#define JSON_PROFILE_FORMAT "pytop-profile"
#define JSON_PROFILE_VERSION 1

bool json_write_profile(FILE *out, struct profile *profile, const struct report_options *options);

/* Fills a new profile. The message reads well after "NAME: ". */
bool json_read_profile(struct profile *profile, FILE *in, struct error *error);

/* A field of a line, and of the totals, that holds one metric. */
struct json_field {
    const char *name;
    enum metric metric;
    /* The bit of enum measured without which it is absent. */
    unsigned needs;
    /* Nanoseconds written as seconds; else a whole number. */
    bool seconds;
};

/* NULL after the last. */
const struct json_field *json_field_at(size_t index);

/* Sets the fields of what was measured. `peaks` is NULL where those are not known. */
void json_set_costs(json_t *object, const struct cost *cost, const struct row *peaks,
                    unsigned measured);
struct cost json_get_costs(const json_t *object);

/* The fields "file", "line" and "function"; and a stack of one frame from them. */
json_t *json_from_place(struct place place);
uint32_t json_get_stack(struct profile *profile, const json_t *object);

/* The latest process with the object's "pid", or 0. */
uint32_t json_get_process(const struct profile *profile, const json_t *object);

/* True if the field is absent or can be an amount. `what` and `index` name the object. */
bool json_check_amount(const json_t *object, const char *key, const char *what, size_t index,
                       struct error *error);

/* Writes `value` on one line and releases it. */
bool json_put(FILE *out, json_t *value);

/* As a leak's "state" is spelled. */
const char *json_leak_state(enum leak_state state);
