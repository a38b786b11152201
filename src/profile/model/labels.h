/* Labels: the endpoints, jobs, tests and the like that stacks work for.
 *
 * A label is a frame with no file, line or function, so no table of those can list it. Stacks that
 * have the same labels in the same order share a path, and a query sums by path, not by stack.
 * Item 0 of `all` and of `paths` stands for none. */
#pragma once

#include "base/map.h"
#include "profile/model/bounds.h"
#include "profile/model/cost.h"
#include "profile/model/profile.h"
#include "wire/label.h"

struct label_group {
    /* As "endpoint". */
    char *kind;
    size_t count, bytes;
};

struct known_label {
    /* An index into `groups`. Those of this version's kinds are their enum label_kind. */
    uint32_t group;
    uint32_t frame;
    /* From a profile without stacks: its cost, or NULL; and the label that it was listed under. */
    struct cost *stated;
    uint32_t stated_parent;
};

/* A label is on a path once, at its outermost place. A path's id is above its parent's. */
struct label_path {
    uint32_t parent, label, depth;
};

struct labels {
    ARRAY(struct label_group) groups;
    ARRAY(struct known_label) all;
    ARRAY(struct label_path) paths;
    /* Paths, by parent and label. */
    struct map steps;
    /* Some kind has no room for more. */
    bool full;
};

void labels_init(struct labels *labels);
void labels_free(struct labels *labels);

/* The frame of a label, or that of its kind's LABEL_OTHERS. `kind` may be in angle brackets. */
uint32_t labels_frame(struct profile *profile, const char *kind, const char *name);

/* The path of a stack that adds `label` to one with `path`. */
uint32_t labels_extend(struct profile *profile, uint32_t path, uint32_t label);

bool labels_on_path(const struct labels *labels, uint32_t path, uint32_t label);

/* One for each kind on a path. */
struct innermost_labels {
    uint32_t ids[PROFILE_MAX_LABEL_KINDS + 1];
    size_t count;
};

struct innermost_labels labels_innermost(const struct labels *labels, uint32_t path);

/* Tells the user that some costs have lost their labels. */
void labels_warn_lost(struct profile *profile);
