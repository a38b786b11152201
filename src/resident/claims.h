/* Shares new pages among the stacks that were sampled touching pages.
 *
 * Context: as resident.h. */
#pragma once

#include "resident/pages.h"

#define MAX_CLAIMS 64
#define CLAIM_HISTORIES 256
#define TOUCH_SYSTEM_PARTS 3

/* What a CPU sample says about touching pages, from least to most. */
enum touch {
    /* It was not. */
    TOUCH_NONE,
    /* It had no registers to tell by, but one part in TOUCH_SYSTEM_PARTS was system time. */
    TOUCH_UNKNOWN,
    TOUCH_IN_SYSTEM_CALL,
    /* Never given by the caller: kernel work that the line's own allocations account for. */
    TOUCH_OWN_BLOCKS,
    TOUCH_IN_FAULT,
};

struct claim {
    uint32_t stack;
    enum touch touch;
    int64_t weight_ns, time_ns;
};

/* What a line has lately done. A library allocates in one place and fills in another, so stacks
 * are too fine for this. */
struct claim_history {
    uint32_t line;
    /* The stacks of its latest claim and of its latest large allocation. */
    uint32_t claimant, allocator;
    int64_t claimed_ns, faulted_ns;
    /* What it has allocated, less what its page faults must have filled. */
    int64_t unfilled;
};

struct claims {
    /* The same number for all stacks whose costs go to one line. */
    uint32_t (*line_of)(void *owner, uint32_t stack);
    void *owner;

    /* Oldest first. */
    struct claim all[MAX_CLAIMS];
    size_t count;
    /* All pages that these may have touched have been found, so the next claim replaces them. */
    bool are_served;
    /* They have been given pages; pages outside blocks, which explain them well enough. */
    bool are_good, are_for_unseen;
    /* Samples since the latest claim; when there was last any. */
    int other_samples;
    int64_t sampled_ns;
    /* When there was last a claim of the surest kind, or little to claim. */
    int64_t sure_ns;
    struct claim_history histories[CLAIM_HISTORIES];
};

void claims_see_sample(struct claims *claims, struct claim claim);
/* Negative for the free of a small block, whose room is used again without a fault. */
void claims_see_allocation(struct claims *claims, uint32_t stack, int64_t bytes);

struct claim_round {
    int64_t now_ns;
    /* The pages that were just found came after this time. */
    int64_t since_ns;
    /* Pages that are yet to be found. */
    int64_t missing;
    /* There were some; nothing is left to find; no sample is to come. */
    bool has_grown, is_settled, is_last;
};

/* Pages that no claim fits stay unclaimed, for a later one. */
void claims_share(struct claims *claims, struct pages *pages, struct claim_round round);
