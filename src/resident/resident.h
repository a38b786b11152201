/* Which stack made each resident page so, whatever allocated it; for the agent and for -p.
 *
 * The kernel says which pages are resident (search.h, scan.h). CPU samples that were in a page
 * fault say who touched the new ones (claims.h). Allocations and frees, where they are seen, say
 * more (blocks.h). A stack loses a page when it is freed or goes back to the system.
 *
 * Context: one thread. It reads only through its source, allocates nothing and has no globals. */
#pragma once

#include "resident/changes.h"
#include "resident/claims.h"
#include "resident/search.h"

/* Large, but only the parts in use are touched. */
struct resident {
    /* When the count of resident or of shared pages last moved. */
    int64_t changed_ns;
    struct changes changes;
    struct claims claims;
    struct page_search search;
    struct pages pages;
};

struct resident_options {
    /* Its owner is also that of the two functions below. */
    struct page_source source;
    pages_charge *charge;
    /* See struct claims. */
    uint32_t (*line_of)(void *owner, uint32_t stack);
    int64_t page_size;
    /* The pages that the process has now go to no stack. */
    bool is_late;
};

/* For one that is zeroed. */
void resident_open(struct resident *resident, struct resident_options options);

void resident_see_sample(struct resident *resident, struct claim claim);

/* Whether pages have lately come or gone, so that it is worth some cost to catch a thread at it. */
bool resident_is_changing(const struct resident *resident, int64_t now_ns);

/* Finds what has changed and charges it. Call after each few samples. */
void resident_look(struct resident *resident, int64_t now_ns, enum look_kind kind);

/* In bytes, as of the last look. What is on stacks and these parts add up to the total, but for
 * pages that are yet to be found or claimed. */
struct resident_parts {
    int64_t total, shared, library, heap;
};

struct resident_parts resident_parts(const struct resident *resident);

/* Visits every stack id that is held. */
void resident_each_stack(const struct resident *resident,
                         void (*visit)(void *context, uint32_t stack), void *context);

/* Takes all pages from their stacks, whose ids are about to be given to others. */
void resident_forget_stacks(struct resident *resident);
