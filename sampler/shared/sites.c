#include "sampler/shared/sites.h"

/* Costs are in samples of a shallow stack, about a microsecond each, per tenth of a second. */
#define BUDGET 400
#define FRAMES_PER_COST 32
#define FULL_ALLOWANCE 256
#define MAX_PRESSURE 6
#define DEEP_FRAMES 1000
/* A block stands for at most 1 MB, which bounds the error of a line's net and peak. */
#define MAX_HEAP_LEVEL 5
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

static uint32_t stride_of(struct sites *sites, struct site *site, bool is_copy)
{
    unsigned level = larger(LOAD(site->level), LOAD(sites->cost_level));
    if (!is_copy) {
        unsigned most = LOAD(site->deep) ? MAX_DEEP_HEAP_LEVEL : MAX_HEAP_LEVEL;
        level = larger(level < most ? level : most, LOAD(sites->room_level));
    }
    return (is_copy ? COPY_STRIDE : HEAP_STRIDE) << level;
}

uint64_t sites_thin(struct sites *sites, struct site *site, uint64_t weight, bool is_copy,
                    uint64_t *random)
{
    uint32_t stride = stride_of(sites, site, is_copy);
    bool is_thinned = stride > (is_copy ? COPY_STRIDE : HEAP_STRIDE) && weight < stride;
    return is_thinned ? draw(site, &site->bytes, weight, stride, random) : weight;
}

bool sites_is_hot(struct sites *sites, struct site *site, uint64_t size)
{
    return LOAD(site->level) > MAX_HEAP_LEVEL && size >= stride_of(sites, site, false);
}

uint32_t sites_thin_hot(struct site *site, uint64_t *random)
{
    static const uint32_t one_in[MAX_LEVEL - MAX_HEAP_LEVEL] = {4, 16, 64, 128, 256};
    unsigned heat = larger(LOAD(site->level), MAX_HEAP_LEVEL + 1) - (MAX_HEAP_LEVEL + 1);
    return (uint32_t)draw(site, &site->blocks, 1, one_in[heat], random);
}

void sites_charge(struct sites *sites, struct site *site, uint32_t frames, uint32_t more)
{
    unsigned cost = 1 + (frames + more) / FRAMES_PER_COST, spent = LOAD(site->spent) + cost;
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
}

static void follow_budget(struct sites *sites, unsigned spent)
{
    unsigned pressure = LOAD(sites->pressure), level = LOAD(sites->cost_level);
    if (spent > BUDGET && pressure < MAX_PRESSURE)
        pressure++;
    else if (spent > BUDGET && level < MAX_HEAP_LEVEL)
        level++;
    else if (spent < BUDGET / 2 && level)
        level--;
    else if (spent < BUDGET / 2 && pressure)
        pressure--;
    STORE(sites->pressure, pressure);
    STORE(sites->cost_level, level);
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
