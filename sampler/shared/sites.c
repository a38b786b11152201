#include "sampler/shared/sites.h"

#include "base/clock.h"
#include "base/number.h"

/* Costs are in microseconds, and budgets are for a tenth of a second. */
#define BUDGET 400
#define FULL_ALLOWANCE 384
/* A burst, such as a program's start, may spend this much more before all sites are thinned. */
#define MAX_OVERDRAFT 4000
/* For the sampler's part, and for seeing the block go. */
#define UNTIMED_COST 2
#define MAX_PRESSURE 6
#define DEEP_FRAMES 1000
#define MAX_DEEP_HEAP_LEVEL 7
#define MAX_LEVEL 10

#define LOAD(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define STORE(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

static unsigned larger(unsigned a, unsigned b)
{
    return a > b ? a : b;
}

static unsigned allowance(struct sites *sites)
{
    return FULL_ALLOWANCE >> LOAD(sites->pressure);
}

static uint64_t draw(struct site *site, struct countdown *countdown, uint64_t weight,
                     uint32_t stride, uint64_t *random)
{
    /* When another thread is at this site, a plain draw is as fair. */
    if (atomic_exchange_explicit(&site->busy, true, memory_order_acquire))
        return random_next(random) % stride < weight ? stride : 0;
    weight = countdown_allows(countdown, weight)
                 ? 0
                 : countdown_weigh(countdown, weight, stride, random);
    atomic_store_explicit(&site->busy, false, memory_order_release);
    return weight;
}

static unsigned level_of(struct sites *sites, struct site *site, enum sampled kind)
{
    unsigned level = larger(LOAD(site->level), kind == SAMPLED_LARGE ? 0 : LOAD(sites->cost_level));
    if (kind == SAMPLED_COPY)
        return level;
    unsigned most = LOAD(site->deep) ? MAX_DEEP_HEAP_LEVEL : MAX_HEAP_LEVEL;
    return larger(level < most ? level : most, LOAD(sites->room_level));
}

uint64_t sites_thin(struct sites *sites, struct site *site, uint64_t weight, enum sampled kind,
                    uint64_t *random)
{
    unsigned level = level_of(sites, site, kind);
    uint32_t stride = (kind == SAMPLED_COPY ? COPY_STRIDE : HEAP_STRIDE) << level;
    return level && weight < stride ? draw(site, &site->bytes, weight, stride, random) : weight;
}

uint32_t sites_hot_stride(struct site *site)
{
    static const uint32_t one_in[MAX_LEVEL - MAX_HEAP_LEVEL] = {4, 16, 64, 256, 512};
    return one_in[larger(LOAD(site->level), MAX_HEAP_LEVEL + 1) - (MAX_HEAP_LEVEL + 1)];
}

uint32_t sites_thin_hot(struct site *site, uint64_t *random)
{
    return (uint32_t)draw(site, &site->blocks, 1, sites_hot_stride(site), random);
}

void sites_charge(struct sites *sites, struct site *site, uint32_t frames, int64_t took_ns)
{
    unsigned cost = UNTIMED_COST + (unsigned)(took_ns / NS_PER_US),
             spent = LOAD(site->spent) + cost;
    atomic_fetch_add_explicit(&sites->spent, cost, memory_order_relaxed);
    STORE(site->deep, frames > DEEP_FRAMES);
    if (spent > allowance(sites)) {
        unsigned level = LOAD(site->level);
        STORE(site->level, level < MAX_LEVEL ? level + 1 : level);
        spent = allowance(sites) / 2;
    }
    STORE(site->spent, spent);
}

void sites_forget_pressure(struct sites *sites)
{
    for (struct site *site = sites->all; site < sites->all + SITE_COUNT; site++)
        if (LOAD(site->level))
            STORE(site->level, 0);
    STORE(sites->pressure, 0);
    STORE(sites->cost_level, 0);
    STORE(sites->room_level, 0);
    sites->overdraft = 0;
}

/* How many times `amount` must be halved to be at most `limit`. */
static int halvings(unsigned amount, unsigned limit)
{
    int count = 0;
    while (amount >> count > limit)
        count++;
    return count;
}

/* The steps are first the busy sites' allowances, and then the strides of all. */
static void follow_budget(struct sites *sites, unsigned spent)
{
    int step = LOAD(sites->pressure) + LOAD(sites->cost_level);
    int64_t overdraft = (int64_t)sites->overdraft + spent - BUDGET;
    sites->overdraft = (unsigned)number_within(overdraft, 0, MAX_OVERDRAFT);
    if (overdraft > MAX_OVERDRAFT)
        step += halvings(spent, BUDGET);
    else if (spent < BUDGET / 2)
        step -= spent < BUDGET / 8 ? 2 : 1;
    STORE(sites->pressure, number_within(step, 0, MAX_PRESSURE));
    STORE(sites->cost_level, number_within(step - MAX_PRESSURE, 0, MAX_HEAP_LEVEL));
}

void sites_cool(struct sites *sites, unsigned sixteenths_full)
{
    unsigned spent = atomic_exchange(&sites->spent, 0);
    bool was_thinned = sites->any_thinned;
    sites->any_thinned = false;
    for (struct site *site = sites->all; (spent || was_thinned) && site < sites->all + SITE_COUNT;
         site++) {
        unsigned level = LOAD(site->level), own = LOAD(site->spent);
        if (level && own < allowance(sites) / 2)
            STORE(site->level, level - 1);
        if (own)
            STORE(site->spent, 0);
        sites->any_thinned |= level > 0;
    }
    follow_budget(sites, spent);
    /* Each further sixteenth of the table covers twice the memory of the one before. */
    STORE(sites->room_level, sixteenths_full < MAX_LEVEL ? sixteenths_full : MAX_LEVEL);
}
