/* Decides which chunks to scan, within a budget of CPU time.
 *
 * The kernel's count of resident pages is cheap to read, so nothing is scanned while the map agrees
 * with it. When it does not, the search starts where pages last changed and spreads outwards. If
 * that does not close the gap, a pass goes over the whole process, a little at each look.
 *
 * Context: as resident.h. */
#pragma once

#include "os/memory.h"
#include "resident/scan.h"

/* How to read the process. */
struct page_source {
    void *owner;
    /* As os_pages_read, for CHUNK_PAGES of them. */
    bool (*read_pages)(void *owner, uint64_t first_page, uint8_t *states);
    bool (*each_mapping)(void *owner, os_mapping_visitor *visit, void *context);
    /* 0 if unknown. */
    int64_t (*resident_bytes)(void *owner);
    int64_t (*count_faults)(void *owner);
    /* Memory of the watcher's own in the process, which counts with the libraries. */
    struct {
        uintptr_t start, end;
    } own[2];
};

enum pass_kind {
    PASS_NONE,
    /* Over all mappings, but not chunks that are full. */
    PASS_GROWTH,
    /* Over chunks that have pages. */
    PASS_RELEASE,
    /* Over chunks that have shared pages. Copying one does not change the kernel's count. */
    PASS_COPIES,
};

struct pass {
    enum pass_kind kind;
    /* It goes on after the gap has closed. */
    bool is_thorough;
    /* It has left out parts of a vast area. */
    bool has_skipped;
    int64_t began_ns;
    /* The kernel's count, less the offset, as it began. */
    int64_t expected;
    /* Of a pass for copies: the process's faults as it began. */
    int64_t faults;
    /* The next area, counted on through the rounds, or the next place among the chunks; the next
     * chunk. */
    size_t place;
    uint64_t number;
    /* The latest chunk with pages in this area, or its first. */
    uint64_t last_used;
};

struct page_search {
    struct page_source source;
    struct scan_rules rules;
    struct pass pass;
    /* The kernel's count in pages: before the latest scans, after them, and at its highest. */
    int64_t before, after, highest;
    /* How far that is from the map when all has been found. */
    int64_t offset;
    int64_t credit_ns, faults;
    /* What the last list of mappings cost. */
    int64_t listing_ns;
    /* The last look; the last that left nothing to find; the last sign of a page fault. */
    int64_t looked_ns, settled_ns, faulted_ns;
    /* When the last thorough pass and the last pass for copies began. */
    int64_t thorough_ns, copies_ns;
    /* What the last scans nearby cost beyond the worth of what they found, and when they were. */
    int64_t nearby_cost_ns, nearby_ns;
    uint32_t looks, compacted_count;
    struct areas areas;
};

/* A sample of this weight was in a page fault. */
void search_see_fault(struct page_search *search, int64_t now_ns, int64_t weight_ns);

enum look_kind {
    LOOK_ORDINARY,
    /* There is no later one to leave work to, so it takes a millisecond even if the budget is
     * spent.
     */
    LOOK_LAST,
    /* The same, and pages that have gone are still counted. */
    LOOK_IN_TEARDOWN,
};

/* Takes a few milliseconds at most. Returns whether nothing is left to find. */
bool search_look(struct page_search *search, struct pages *pages, int64_t now_ns,
                 enum look_kind kind);
