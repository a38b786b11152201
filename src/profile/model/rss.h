/* The resident size of the process tree: its parts, and the moment when it was highest.
 *
 * A shared page counts once: the oldest process counts in full, and each other one without the
 * pages that it shares. Every new high adds METRIC_AT_PEAK entries to the history for the stacks
 * that changed since the last, so the sum over the run is what each stack held at the peak. */
#pragma once

#include "base/map.h"
#include "profile/model/cost.h"
#include "profile/model/profile.h"

struct member;

/* In bytes. The parts do not overlap, and what they leave of `total` is unexplained. */
struct rss_parts {
    int64_t total;
    int64_t lines, library, kept;
    /* Pages that an older process counts. Always 0 for a tree, whose total leaves them out. */
    int64_t shared;
};

struct rss_peak {
    /* The highest that the tree's RSS is known to have been. */
    int64_t bytes;
    /* The sample that METRIC_AT_PEAK describes. The kernel can have seen a higher moment. */
    int64_t time_ns;
    struct rss_parts parts;
};

/* One process's. Not kept by a viewer. */
struct rss_account {
    /* Bytes by stack. */
    struct map resident, first_touched;
    /* As its last status left them. */
    struct rss_parts parts;
    /* The sum of `resident`. */
    int64_t lines;
    /* It has ended, so it has no part in a later peak even if it lingers. */
    bool retired;
};

struct rss_tree {
    struct rss_peak peak;
    /* Whose peaks `peak` is the sum of. */
    size_t collectors;
    /* The rest is not kept by a viewer. First, the sum over the processes that run. */
    struct rss_parts running;
    /* The highest that its total has been. */
    int64_t highest;
    uint32_t oldest;
    /* The changes since `peak.time_ns`, by process and stack. */
    struct map resident_since, first_touched_since;
};

/* Sampling noise can make it negative. */
int64_t rss_unexplained(const struct rss_parts *parts);

/* From the sum of the history since the run began, for a tree or for one process. */
struct rss_parts rss_parts_of(const struct cost *sum, bool tree);

/* Notes an agent's entry, and cuts it so that no stack holds less than nothing. */
void rss_charge(struct profile *profile, struct member *member, struct delta_entry *entry);

/* Call after the member's status has changed. */
void rss_follow_status(struct profile *profile, struct member *member);

void rss_retire(struct profile *profile, struct member *member);

/* Empties the account, once the ledger has taken its stacks out of the history. */
void rss_release(struct profile *profile, struct member *member);

/* A collector's peak has gone from `former`, which is updated, to `peak`. */
void rss_relay_peak(struct profile *profile, struct rss_peak *former, const struct rss_peak *peak);

void rss_free_account(struct rss_account *account);
void rss_free_tree(struct rss_tree *tree);
