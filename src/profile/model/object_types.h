/* The types of what a process holds, by stack, as its agent tells them. Not kept by a viewer. */
#pragma once

#include "base/map.h"
#include "profile/model/profile.h"

#define OBJECT_TYPES_KEPT 8

struct object_type {
    /* A name id. */
    uint32_t name;
    /* Estimates. `count` is 0 where the blocks are not known to be objects. */
    int64_t count, bytes;
};

/* The largest, in order. */
struct object_types {
    struct object_type items[OBJECT_TYPES_KEPT];
    size_t count;
};

/* Both by stack and name. Empty when zeroed. */
struct type_tally {
    struct map bytes, counts;
};

/* `stack` is the profile's. */
void type_tally_change(struct type_tally *tally, struct profile *profile, uint32_t stack,
                       const struct record_block_type *record);
void type_tally_free(struct type_tally *tally);

/* What the line holds in `scope`, apart from what its imports do. */
struct object_types type_tally_of_line(const struct type_tally *tally,
                                       const struct profile *profile, enum scope scope,
                                       uint32_t line_id);

/* Adds to the type of that name, or else in place of a smaller one. */
void object_types_add(struct object_types *types, struct object_type type);
