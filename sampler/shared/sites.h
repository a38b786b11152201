/* Thins the samples of busy places in the program, so that memory profiling has a fixed budget and
 * churn on one line costs the others no precision.
 *
 * Context: sites_thin in hooks, where it never waits; sites_cool on the sampler thread. */
#pragma once

#include <stdatomic.h>

#include "sampler/shared/countdown.h"

#define SITE_COUNT 4096
#define HEAP_STRIDE ((uint32_t)32 << 10)
#define COPY_STRIDE ((uint32_t)256 << 10)

struct site {
    struct countdown bytes, blocks;
    atomic_bool busy;
    /* The site's stride is the base stride doubled this many times. */
    _Atomic uint8_t level;
    /* What its samples have cost since it was last cooled. */
    _Atomic uint16_t spent;
    /* Its stacks are so deep that precision must give way to cost. */
    atomic_bool deep;
};

struct sites {
    struct site all[SITE_COUNT];
    /* Halvings of each site's allowance; the least level of any site, for cost and for room. */
    _Atomic uint8_t pressure, cost_level, room_level;
    atomic_uint spent;
    bool any_thinned;
};

/* The weight with which to record a sample of `weight`, or 0 to skip it. */
uint64_t sites_thin(struct sites *sites, struct site *site, uint64_t weight, bool is_copy,
                    uint64_t *random);

/* True if the site allocates so often that a block of this size, which is too large to be
 * thinned, is better left among the brief blocks. */
bool sites_is_hot(struct sites *sites, struct site *site, uint64_t size);

/* For such a block: how many it is to be recorded for, in the volume; mostly 0. */
uint32_t sites_thin_hot(struct site *site, uint64_t *random);

/* Accounts for a sample that read this many frames, and whose labels cost as much as `more`. */
void sites_charge(struct sites *sites, struct site *site, uint32_t frames, uint32_t more);

void sites_forget_pressure(struct sites *sites);

/* Call ten times a second, with the share of the block table in use, in sixteenths. */
void sites_cool(struct sites *sites, unsigned sixteenths_full);
