/* Keeps the pages that were never written out of the resident bytes of middling blocks: those of
 * several pages that count by weight. Such a block counts for nothing until the page map has been
 * asked about it. Empty when zeroed.
 *
 * Context: the sampler thread. */
#pragma once

#include "sampler/shared/shared.h"

#define MAX_UNWRITTEN 16384

struct unwritten {
    /* By slot: the block's size, and the 255ths of it that do not count. */
    struct {
        uint8_t pages, missing;
    } blocks[1 << BLOCK_BITS];
    /* Slots that may have a missing part. Those from `reviewed` on have yet to be looked at. */
    int32_t slots[MAX_UNWRITTEN];
    size_t count, reviewed, next;
    int64_t missing_bytes, reviewed_ns;
};

struct sampler;

/* For a new block that counts by weight. Returns how much of that counts now. */
int64_t unwritten_hold(struct sampler *sampler, const struct memory_event *event);
/* How much of a block's weight counts. */
int64_t unwritten_counted(const struct unwritten *unwritten, int32_t slot, int64_t weight);
/* The same, for a block that is being freed. */
int64_t unwritten_free(struct unwritten *unwritten, int32_t slot, int64_t weight);

/* Call after each look at the pages. */
void unwritten_review(struct sampler *sampler, int64_t now_ns, bool is_last);
