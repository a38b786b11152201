/* The call tree, for flame graphs and exports. */
#pragma once

#include "profile/query/query.h"

enum flame_weight {
    FLAME_CPU,
    FLAME_WALL,
    /* Bytes held as the window ended. */
    FLAME_LIVE,
    FLAME_ALLOC,
    FLAME_GPU,
    /* Resident bytes as the window ended, and at the peak of the whole run. */
    FLAME_RESIDENT,
    FLAME_AT_PEAK,
};

struct flame_node {
    /* Names the same node in every later flame. */
    uint32_t stack;
    uint32_t line_id, depth;
    /* Indexes into `nodes`; 0 for none, since the root is nobody's child. */
    uint32_t parent, first_child, next_sibling;
    /* Nanoseconds or bytes. `offset` is the node's left edge, from the root's. */
    int64_t total, self, offset;
    /* Its function is the frame's own, so it can be a lambda. */
    struct place place;
};

/* A snapshot, empty when zeroed. */
struct flame {
    struct basis basis;
    /* Parents come before their children, and siblings keep their order from one query to the next.
     * The first is the root: the `zoom` stack, or a nameless node for everything. */
    ARRAY(struct flame_node) nodes;
    uint32_t max_depth;
    /* The weight of everything, whatever the zoom. */
    int64_t total;
};

/* Replaces what `flame` held. Leaves out nodes with less than `min_share` of the root's weight.
 * Whole stacks are shown whatever the scope. */
void flame_query(struct flame *flame, const struct profile *profile, const struct query *query,
                 enum flame_weight weight, uint32_t zoom, double min_share);
/* The same with each run of library frames, and the native code under it, folded into its first. */
void flame_query_folded(struct flame *flame, const struct profile *profile,
                        const struct query *query, enum flame_weight weight, uint32_t zoom,
                        double min_share);
void flame_free(struct flame *flame);

/* The weight of each stack alone, by id. Release with free(). */
int64_t *flame_weigh(const struct profile *profile, const struct query *query,
                     enum flame_weight weight);

/* The same for one of METRICS_LEVELS or METRICS_AT_PEAK. */
int64_t *flame_weigh_held(const struct profile *profile, const struct query *query,
                          enum metric metric);

/* To zoom out by one level; 0 for a root. */
uint32_t flame_parent_stack(const struct profile *profile, uint32_t stack);
