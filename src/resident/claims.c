#include "resident/claims.h"

#include "base/clock.h"
#include "base/number.h"

/* A line goes on touching pages for up to a period after its last sample. */
#define TAIL_NS (30 * NS_PER_MS)
#define TAIL_SAMPLES 2
#define LONGEST_TAIL_NS (200 * NS_PER_MS)
/* What has grown by the look after the one that met its block needs no sample to explain it. */
#define FILLED_AT_ONCE_NS (15 * NS_PER_MS)
#define RECENT_NS (100 * NS_PER_MS)
#define NOTABLE_BYTES (256 << 10)
/* A millisecond of page faults fills at least this many bytes. */
#define LEAST_FAULT_RATE (250 << 10)
/* So that a line's past does not outweigh its present for long. */
#define MAX_UNFILLED (32 << 20)
#define MAX_OVERFILLED (2 << 20)
/* Growth of this many bytes a millisecond takes much of a thread's time, so even a weak claim is
 * likely to be right. */
#define BRISK_GROWTH (250 << 10)
/* When this much has waited this long for a sure claim, none is likely to come. */
#define OVERDUE_BYTES (16 << 20)
#define OVERDUE_NS (2 * NS_PER_S)

static struct claim_history *history_of(struct claims *claims, uint32_t stack)
{
    uint32_t line = claims->line_of(claims->owner, stack);
    struct claim_history *history = &claims->histories[line % CLAIM_HISTORIES];
    if (history->line != line)
        *history = (struct claim_history){.line = line};
    return history;
}

void claims_see_allocation(struct claims *claims, uint32_t stack, int64_t bytes)
{
    struct claim_history *history = history_of(claims, stack);
    if (bytes >= NOTABLE_BYTES)
        history->allocator = stack;
    history->unfilled =
        number_within(number_add(history->unfilled, bytes), -MAX_OVERFILLED, MAX_UNFILLED);
}

static enum touch surest_touch(const struct claims *claims)
{
    enum touch surest = TOUCH_NONE;
    for (size_t i = 0; i < claims->count; i++)
        surest = claims->all[i].touch > surest ? claims->all[i].touch : surest;
    return surest;
}

static struct claim *find_claim(struct claims *claims, uint32_t stack)
{
    for (struct claim *claim = claims->all; claim < claims->all + claims->count; claim++)
        if (claim->stack == stack)
            return claim;
    return NULL;
}

/* A tail ends sooner once the program is seen to have moved on. */
static void see_other_sample(struct claims *claims, uint32_t stack)
{
    if (claims->other_samples < TAIL_SAMPLES && !find_claim(claims, stack))
        claims->other_samples++;
}

void claims_see_sample(struct claims *claims, struct claim claim)
{
    claims->sampled_ns = claim.time_ns;
    if (!claim.touch || !claim.stack || claim.weight_ns <= 0) {
        see_other_sample(claims, claim.stack);
        return;
    }
    struct claim_history *history = history_of(claims, claim.stack);
    history->claimant = claim.stack;
    history->claimed_ns = claim.time_ns;
    history->faulted_ns = claim.touch == TOUCH_IN_FAULT ? claim.time_ns : history->faulted_ns;
    if (claim.touch > TOUCH_UNKNOWN) {
        bool is_explained = history->unfilled >= NOTABLE_BYTES;
        if (claim.touch == TOUCH_IN_FAULT)
            claims_see_allocation(claims, claim.stack,
                                  -claim.weight_ns / NS_PER_MS * LEAST_FAULT_RATE);
        claim.touch = is_explained ? TOUCH_OWN_BLOCKS : claim.touch;
    }
    if (claim.touch == TOUCH_IN_FAULT)
        claims->sure_ns = claim.time_ns;
    /* A weaker claim does not cut short the tail of a surer one. */
    if (claim.touch < surest_touch(claims)) {
        see_other_sample(claims, claim.stack);
        return;
    }
    if (claims->are_served || claim.touch > surest_touch(claims))
        claims->count = 0;
    claims->are_served = claims->are_good = claims->are_for_unseen = false;
    claims->other_samples = 0;
    struct claim *same = find_claim(claims, claim.stack);
    if (same) {
        same->weight_ns += claim.weight_ns;
        same->time_ns = claim.time_ns;
    } else if (claims->count < MAX_CLAIMS) {
        claims->all[claims->count++] = claim;
    }
}

struct sharing {
    struct claims *claims;
    struct pages *pages;
    struct claim_round round;
    enum touch touch;
    /* The latest claim, and the earliest growth that the claims may take. */
    int64_t latest_ns, earliest_ns;
    int64_t weight_ns;
    /* Weak claims count only if there are this many pages for them. */
    int64_t least;
    /* Of the pages to share, those in fresh blocks and those in none. */
    int64_t fresh, unseen;
    /* Pages to share, those given so far, and the weight of the claims that have had theirs. */
    int64_t total, given, served_ns;
    size_t next;
    /* The last answer of filler_of, since neighbouring cells mostly ask the same. */
    uint32_t allocator, filler;
    const struct claim_history *filling;
    /* Of the chunks in new blocks, the one that grew last. */
    const struct chunk *growing;
};

enum heir {
    HEIR_NONE,
    HEIR_ALLOCATOR,
    HEIR_CLAIMS,
};

/* The stack with which the line that allocated a block has lately claimed pages, or 0. If the line
 * has allocated again, perhaps for another caller, its claim says nothing of the older block. */
static uint32_t filler_of(struct sharing *sharing, uint32_t allocator)
{
    const struct claims *claims = sharing->claims;
    if (allocator == sharing->allocator)
        return sharing->filler;
    uint32_t line = claims->line_of(claims->owner, allocator);
    const struct claim_history *history = &claims->histories[line % CLAIM_HISTORIES];
    bool is_recent =
        history->line == line && history->claimed_ns > sharing->round.now_ns - RECENT_NS;
    sharing->allocator = allocator;
    sharing->filling = history;
    uint32_t filler = history->allocator == allocator ? history->claimant : allocator;
    return sharing->filler = is_recent ? filler : 0;
}

/* Another line has faulted since, and these pages came after all of the filler's own faults. */
static bool filler_is_relieved(const struct sharing *sharing)
{
    return sharing->touch == TOUCH_IN_FAULT && sharing->latest_ns > sharing->filling->claimed_ns &&
           sharing->filling->faulted_ns <= sharing->round.since_ns;
}

/* While a block goes on growing, a later sample may yet show which line is filling it. */
static bool is_being_filled(const struct sharing *sharing, const struct chunk *chunk)
{
    return sharing->growing && sharing->growing->allocated_ns == chunk->allocated_ns &&
           sharing->round.now_ns < sharing->growing->grown_ns + TAIL_NS;
}

static enum heir heir_of(struct sharing *sharing, const struct chunk *chunk, struct cell cell)
{
    if (!cell_is_unclaimed(cell))
        return HEIR_NONE;
    /* With several threads at work, the one that is filling its own block is the best guess. */
    if (cell.in_block && filler_of(sharing, cell.stack) && !filler_is_relieved(sharing)) {
        if (sharing->filling->claimed_ns >= chunk->allocated_ns)
            return HEIR_ALLOCATOR;
        /* Its faults were in something else. Its next sample shows whether it has moved on. */
        if (!sharing->round.is_last && sharing->round.now_ns < chunk->allocated_ns + TAIL_NS)
            return HEIR_NONE;
    }
    bool fits = sharing->touch && chunk->grown_ns >= sharing->earliest_ns &&
                (!cell.in_block || sharing->latest_ns >= chunk->allocated_ns);
    if (cell.state != CELL_FRESH)
        return fits ? HEIR_CLAIMS : HEIR_NONE;
    if (fits && sharing->touch != TOUCH_OWN_BLOCKS && !sharing->claims->are_for_unseen)
        return HEIR_CLAIMS;
    /* A long system call that is filling the block holds its sample up. */
    bool sample_may_come =
        (sharing->round.has_grown && sharing->claims->sampled_ns < chunk->allocated_ns) ||
        is_being_filled(sharing, chunk);
    return sharing->round.is_last ||
                   (sharing->round.now_ns > chunk->allocated_ns + TAIL_NS && !sample_may_come)
               ? HEIR_ALLOCATOR
               : HEIR_NONE;
}

/* Claims are served in order of time and chunks in the order in which they were met, which is
 * mostly the same order. A claim from before a block was allocated has no part in it. */
static uint32_t next_claimant(struct sharing *sharing, int pages, int64_t allocated_ns)
{
    const struct claims *claims = sharing->claims;
    double place = ((double)sharing->given + pages / 2.0) / (double)sharing->total;
    while (sharing->next + 1 < claims->count &&
           (double)(sharing->served_ns + claims->all[sharing->next].weight_ns) <
               place * (double)sharing->weight_ns)
        sharing->served_ns += claims->all[sharing->next++].weight_ns;
    sharing->given += pages;
    size_t heir = sharing->next;
    while (claims->all[heir].time_ns < allocated_ns)
        heir = (heir + 1) % claims->count;
    return claims->all[heir].stack;
}

static void count_claimable(struct sharing *sharing, const struct chunk *chunk)
{
    for (const struct cell *cell = chunk->cells; cell < chunk->cells + CHUNK_CELLS; cell++) {
        if (heir_of(sharing, chunk, *cell) != HEIR_CLAIMS)
            continue;
        sharing->total += cell->counted;
        sharing->fresh += cell->state == CELL_FRESH ? cell->counted : 0;
        sharing->unseen += cell->in_block ? 0 : cell->counted;
    }
}

/* Returns whether any cell is still unclaimed. */
static bool give(struct sharing *sharing, struct chunk *chunk)
{
    bool any_left = false;
    for (int at = 0; at < CHUNK_CELLS; at++) {
        struct cell cell = chunk->cells[at];
        enum heir heir = heir_of(sharing, chunk, cell);
        if (heir == HEIR_NONE) {
            any_left |= cell_is_unclaimed(cell);
            continue;
        }
        /* heir_of has seen to it that the latest claim is no older. */
        int64_t allocated_ns = cell.in_block ? chunk->allocated_ns : 0;
        cell.stack = heir == HEIR_CLAIMS ? next_claimant(sharing, cell.counted, allocated_ns)
                                         : filler_of(sharing, cell.stack) ?: cell.stack;
        cell.state = CELL_OWNED;
        pages_set_cell(sharing->pages, chunk, at, cell);
    }
    return any_left;
}

static void weigh_claims(struct sharing *sharing)
{
    const struct claims *claims = sharing->claims;
    const struct pages *pages = sharing->pages;
    int64_t now_ns = sharing->round.now_ns;
    for (const struct claim *claim = claims->all; claim < claims->all + claims->count; claim++) {
        sharing->latest_ns = number_max(sharing->latest_ns, claim->time_ns);
        sharing->weight_ns += claim->weight_ns;
    }
    sharing->touch = surest_touch(claims);
    bool is_overdue = now_ns > claims->sure_ns + OVERDUE_NS && sharing->touch > TOUCH_UNKNOWN;
    if (sharing->touch == TOUCH_IN_FAULT || is_overdue)
        return;
    /* Twice the weight, since the thread may have shared its CPU. */
    sharing->earliest_ns = sharing->latest_ns - 2 * sharing->weight_ns - TAIL_NS;
    int64_t span_ns =
        sharing->latest_ns -
        number_min(sharing->round.since_ns, sharing->latest_ns - sharing->weight_ns - TAIL_NS);
    sharing->least = span_ns / NS_PER_MS * BRISK_GROWTH / pages->page_size;
}

static const struct chunk *find_growing(const struct pages *pages, int64_t now_ns)
{
    const struct chunk *growing = NULL;
    for (size_t place = 0; place < pages->count; place++) {
        const struct chunk *chunk = &pages->chunks[place];
        if (pages->has_unclaimed[place] && now_ns < chunk->allocated_ns + LONGEST_TAIL_NS &&
            chunk->grown_ns > chunk->allocated_ns + FILLED_AT_ONCE_NS &&
            (!growing || chunk->grown_ns > growing->grown_ns))
            growing = chunk;
    }
    return growing;
}

static void share(struct sharing *sharing)
{
    struct pages *pages = sharing->pages;
    sharing->growing = find_growing(pages, sharing->round.now_ns);
    for (size_t place = 0; sharing->touch && place < pages->count; place++)
        if (pages->has_unclaimed[place])
            count_claimable(sharing, &pages->chunks[place]);
    if (sharing->unseen * pages->page_size >= NOTABLE_BYTES) {
        sharing->claims->are_for_unseen = true;
        sharing->total -= sharing->fresh;
    }
    /* Claims that have been found good go on taking their tail. */
    if (sharing->total < sharing->least && !sharing->claims->are_good)
        sharing->touch = TOUCH_NONE;
    sharing->claims->are_good = sharing->touch != TOUCH_NONE;
    for (size_t place = 0; place < pages->count; place++)
        if (pages->has_unclaimed[place])
            pages->has_unclaimed[place] = give(sharing, &pages->chunks[place]);
}

void claims_share(struct claims *claims, struct pages *pages, struct claim_round round)
{
    if (pages->counted[CELL_UNCLAIMED] * pages->page_size < OVERDUE_BYTES)
        claims->sure_ns = round.now_ns;
    struct sharing sharing = {.claims = claims, .pages = pages, .round = round};
    weigh_claims(&sharing);
    if (pages->counted[CELL_FRESH] || (pages->counted[CELL_UNCLAIMED] && claims->count))
        share(&sharing);
    /* In a long search, claims weigh only for the pages that they have yet to be given. */
    for (size_t i = 0; sharing.given && !round.is_settled && i < claims->count; i++)
        claims->all[i].weight_ns -=
            (int64_t)((double)(claims->all[i].weight_ns - 1) * (double)sharing.given /
                      (double)(sharing.given + round.missing));
    if (!round.is_settled)
        return;
    claims->are_served = true;
    int64_t tail_ns = claims->other_samples == TAIL_SAMPLES ? TAIL_NS : LONGEST_TAIL_NS;
    if (round.now_ns > sharing.latest_ns + tail_ns)
        claims->count = 0;
}
