/* Which stack holds each sampled block and each mapping. Empty when zeroed.
 *
 * Context: the sampler thread. */
#pragma once

#include "sampler/shared/shared.h"
#include "sampler/thread/stacks.h"

#define MAX_MAPPINGS 8192

struct block {
    uint64_t stack : STACK_BITS;
    /* Of enum residence. */
    uint64_t residence : 2;
    uint64_t bytes : 62 - STACK_BITS;
};

struct mapping {
    struct range range;
    uint32_t stack;
};

struct holdings {
    struct block blocks[1 << BLOCK_BITS];
    size_t block_count, mapping_count;
    struct mapping mappings[MAX_MAPPINGS];
};

struct sampler;

/* `host` is the stack for an event that has no frames, or 0. */
void holdings_apply(struct sampler *sampler, const struct memory_event *event, uint32_t host);
/* `address` is 0 if it is not known. */
void holdings_free(struct sampler *sampler, int32_t slot, uintptr_t address);

/* Credits the frees that found the ring full. */
void holdings_reclaim(struct sampler *sampler);

/* Puts all that is held into the totals, for a collector that starts from zero. */
void holdings_restate(struct sampler *sampler);
