/* Thins the samples of busy places in the program, so that the time spent on them stays within
 * a budget and churn on one line costs the others no precision.
 *
 * Context: sites_thin in hooks, where it never waits; sites_cool on the sampler thread. */
#pragma once

#include <stdatomic.h>

#include "sampler/shared/countdown.h"

#define SITE_COUNT 4096
#define HEAP_STRIDE ((uint32_t)32 << 10)
#define COPY_STRIDE ((uint32_t)256 << 10)
/* A block of this size is thinned only if its own site is busy. */
#define LARGE_BLOCK (2 * HEAP_STRIDE)
/* A block stands for at most 1 MB, which bounds the error of a line's net and peak. */
#define MAX_HEAP_LEVEL 5

enum sampled {
    SAMPLED_SMALL,
    SAMPLED_LARGE,
    SAMPLED_COPY,
};

struct site {
    struct countdown bytes, blocks;
    atomic_bool busy;
    /* The site's stride is the base stride doubled this many times. */
    _Atomic uint8_t level;
    /* The microseconds that its samples have cost since it was last cooled. */
    _Atomic uint16_t spent;
    /* Its stacks are so deep that precision must give way to cost. */
    atomic_bool deep;
};

struct sites {
    struct site all[SITE_COUNT];
    /* Halvings of each site's allowance; the least level of any site, for cost and for room. */
    _Atomic uint8_t pressure, cost_level, room_level;
    atomic_uint spent;
    /* What has been spent beyond the budget, and not yet saved again. */
    unsigned overdraft;
    bool any_thinned;
};

/* The weight with which to record a sample of `weight`, or 0 to skip it. */
uint64_t sites_thin(struct sites *sites, struct site *site, uint64_t weight, enum sampled kind,
                    uint64_t *random);

/* True if it overspends even at the longest stride, so that a large block is better left among the
 * brief blocks. Each that stays takes a slot, so there must be room for those of its size. */
static inline bool sites_is_hot(struct sites *sites, struct site *site, uint64_t size)
{
    return site->level > MAX_HEAP_LEVEL && size >= (uint64_t)HEAP_STRIDE << sites->room_level;
}

/* How many of such a site's blocks one may stand for, in the volume. */
uint32_t sites_hot_stride(struct site *site);

/* For such a block: how many it is to be recorded for; mostly 0. */
uint32_t sites_thin_hot(struct site *site, uint64_t *random);

/* Accounts for a sample that read this many frames, and took this long. */
void sites_charge(struct sites *sites, struct site *site, uint32_t frames, int64_t took_ns);

void sites_forget_pressure(struct sites *sites);

/* Call ten times a second, with the share of the block table in use, in sixteenths. */
void sites_cool(struct sites *sites, unsigned sixteenths_full);
