/* One kind of cost over one interval, by stack: what a store calls a profile. */
#pragma once

#include "profile/model/profile.h"
#include "wire/label.h"

struct sample_type {
    const char *name, *unit;
    /* Pyroscope's __name__, and the type of the period, which together with the above name it. */
    const char *family, *period;
    /* Bits of enum metric, and of enum measured. */
    uint64_t metrics;
    unsigned needs;
    /* An amount that is held as the interval ends, not a sum over it. */
    bool is_level;
};

#define SAMPLE_TYPE_COUNT 5
extern const struct sample_type sample_types[SAMPLE_TYPE_COUNT];

/* The kinds of label that are sent. A store keeps a series for each value, and the other kinds have
 * too many: a test's name even holds its parameters. */
#define SENT_KIND_COUNT 3
extern const enum label_kind sent_kinds[SENT_KIND_COUNT];

/* The place of a label's kind among those, or -1. `label` may be 0. */
int series_sent_kind(const struct profile *profile, uint32_t label);

struct stack_value {
    /* 0 for what has been folded out of its root. */
    uint32_t stack;
    /* Positive. */
    int64_t value;
};

struct series {
    const struct sample_type *type;
    ARRAY(struct stack_value) values;
};

/* Moves the smallest values to their callers until at most `limit` are left, which is 1 or more.
 * Each stays under its labels, unless those alone would fill half of the room. */
void series_fold(struct series *series, const struct profile *profile, size_t limit);
