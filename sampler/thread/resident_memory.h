/* Feeds the page map of src/resident with the agent's events, and puts its findings in the totals.
 * Empty when zeroed.
 *
 * A large block counts by its pages. Small ones share pages, so they count by their samples.
 *
 * Context: the sampler thread. */
#pragma once

#include "resident/resident.h"
#include "sampler/shared/descriptor.h"
#include "sampler/shared/events.h"
#include "sampler/thread/unwritten.h"

/* How a sampled block counts towards its stack's resident bytes. */
enum residence {
    RESIDENCE_NONE,
    RESIDENCE_BY_WEIGHT,
    RESIDENCE_BY_PAGES,
    /* The same, and its free unmaps it. */
    RESIDENCE_BY_MAPPING,
};

struct resident_memory {
    struct descriptor page_map;
    bool is_measured;
    /* The figures stand as they were when the interpreter's teardown began. */
    bool is_frozen;
    /* Of the blocks that count by weight. */
    int64_t weighed_bytes;
    /* At the last look, and the highest that has been sent; the kernel's mark, and when it was
     * read.
     */
    int64_t total_bytes, sent_high_bytes, peak_bytes;
    /* The kernel's mark as a late run began, which says nothing of that run. */
    int64_t earlier_peak_bytes;
    uint64_t peak_activity;
    int64_t restating_until_ns;
    struct unwritten unwritten;
    struct resident map;
};

struct sampler;

void resident_memory_open(struct sampler *sampler);

void resident_memory_see_sample(struct sampler *sampler, uint32_t stack,
                                const struct cpu_event *event);

/* For EVENT_ALLOC and EVENT_MAP. */
enum residence resident_memory_hold(struct sampler *sampler, const struct memory_event *event,
                                    uint32_t stack);
/* Before the holdings forget the block. `address` is 0 if it is not known. */
void resident_memory_free(struct sampler *sampler, int32_t slot, uintptr_t address);
/* Changes what a stack's blocks count for by weight. */
void resident_memory_weigh(struct sampler *sampler, uint32_t stack, int64_t bytes);
void resident_memory_unmap(struct sampler *sampler, struct block_range range);
/* For EVENT_ARENA and EVENT_RELEASE. */
void resident_memory_apply(struct sampler *sampler, const struct memory_event *event);

/* Returns whether the process is at a new high, which should be reported before it passes. */
bool resident_memory_look(struct sampler *sampler, int64_t now_ns, bool is_last);

/* Puts the pages that stacks own into the totals, for a collector that starts from zero. */
void resident_memory_restate(struct sampler *sampler, int64_t deadline_ns);

/* Fills in `rss_bytes` and the fields on its parts and its peak. */
void resident_memory_describe(struct sampler *sampler, struct record_status *status, bool is_last);
