/* Counts suspended greenlets by the stack that they wait on, for task_report.c.
 *
 * A full count of thousands has to stand for many seconds. So a sample of them is read in between,
 * and when that changes, its estimates take the place of the large groups.
 *
 * Context: the sampler thread. */
#pragma once

#include "sampler/thread/task_groups.h"

struct greenlet_count {
    /* What stands, the count under way, and the sample from when the first was last changed. */
    struct waiting_group groups[MAX_TASK_GROUPS], counting[MAX_TASK_GROUPS],
        sample[MAX_TASK_GROUPS];
    /* How many greenlets there were for that sample. */
    size_t sampled_of;
    /* When the samples so far will be within their share of a core. */
    int64_t paid_ns;
    int64_t next_full_ns;
    /* Samples in a row that spoke against the layout. */
    int failures;
    bool told;
};

struct sampler;

/* Counts, if that is due. True if the groups have changed. */
bool greenlet_count(struct sampler *sampler, int64_t now_ns);

/* Samples, full counts and asyncio's tasks then have a third each of what tasks have alone. */
bool greenlet_count_takes_a_share(const struct sampler *sampler);
