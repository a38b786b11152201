#include "resident/search.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/number.h"
#include "base/span.h"

/* Rough costs. */
#define CHUNK_COST_NS 2500
#define PAGE_COST_NS 10
#define MAPPING_COST_NS 1000
#define FAULT_COUNT_COST_NS 15000

/* Scans may take one part in so many of all time, and of the time in page faults. A page that
 * raises the highest count pays for itself to be scanned a few times. */
#define TIME_SHARE 400
#define FAULT_SHARE 50
#define NEW_PAGE_CREDIT_NS 150
#define MAX_CREDIT_NS (40 * NS_PER_MS)
#define FIRST_CREDIT_NS (10 * NS_PER_MS)
#define MAX_LOOK_NS (3 * NS_PER_MS)

/* Gaps that are worth a look nearby, and a pass; the second grows with the process. */
#define NEARBY_GAP (128 << 10)
#define PASS_GAP (512 << 10)
#define PASS_GAP_SHARE 512
/* Past the highest count, in one look. */
#define STEEP_RISE (4 << 20)
#define FULL_HEAT 3
#define FRESH_NS (30 * NS_PER_MS)
/* Growth and release can hide each other, so a process that faults gets a pass now and then. */
#define THOROUGH_INTERVAL_NS (2 * NS_PER_S)
/* Copying goes on for a moment after the last sample that saw it. */
#define COPYING_TAIL_NS (20 * NS_PER_MS)
#define COPIES_INTERVAL_NS (200 * NS_PER_MS)
/* Larger areas are mostly empty, and are left until the others are done. */
#define LARGE_AREA_PAGES (UINT64_C(1) << 22)
/* And chunks that are this full are left until the emptier ones are. */
#define DENSE_PAGES (CHUNK_PAGES / 4 * 3)
/* All of a terabyte would take minutes, in which nothing else is found. So in a vast area a step is
 * about this part of the way from the last pages or to the end, whichever is less. */
#define VAST_AREA_PAGES (UINT64_C(1) << 23)
#define STEP_SHARE 128

enum round {
    ROUND_SPARSE,
    ROUND_DENSE,
    ROUND_LARGE,
    ROUND_COUNT
};

struct look {
    struct page_search *search;
    struct pages *pages;
    /* It ends when the credit falls to this. */
    int64_t floor_ns;
    /* The program is waiting for it. */
    bool is_awaited;
};

static bool may_go_on(const struct look *look)
{
    return look->search->credit_ns > look->floor_ns;
}

/* Pages that the map lacks, or has too many. The count may have moved during the scans. */
static int64_t gap_of(const struct look *look)
{
    const struct page_search *search = look->search;
    int64_t known = look->pages->present + search->offset;
    return number_within(known, number_min(search->before, search->after),
                         number_max(search->before, search->after)) -
           known;
}

static bool gap_exceeds(const struct look *look, int64_t bytes)
{
    int64_t gap = gap_of(look);
    return number_max(gap, -gap) * look->pages->page_size >= bytes;
}

static bool gap_needs_pass(const struct look *look)
{
    int64_t bytes = look->search->after * look->pages->page_size;
    return gap_exceeds(look, number_max(PASS_GAP, bytes / PASS_GAP_SHARE));
}

static int64_t read_count(const struct look *look)
{
    const struct page_source *source = &look->search->source;
    return source->resident_bytes(source->owner) / look->pages->page_size;
}

static void read_count_again(const struct look *look)
{
    look->search->after = read_count(look) ?: look->search->after;
}

static int present_in(const struct chunk *chunk)
{
    int present = chunk->library_present;
    for (int at = 0; at < CHUNK_CELLS; at++)
        present += chunk->cells[at].present;
    return present;
}

static bool has_shared(const struct chunk *chunk)
{
    for (int at = 0; at < CHUNK_CELLS; at++)
        if (chunk->cells[at].present > chunk->cells[at].counted)
            return true;
    return false;
}

/* After the chunk's pages have been read, so that the count includes all that copied them. */
static void allow_copies(struct page_search *search, const struct chunk *chunk,
                         const uint8_t *states)
{
    int gained = 0;
    for (int at = 0; at < CHUNK_CELLS; at++) {
        int exclusive = 0;
        for (int page = at * CELL_PAGES; page < (at + 1) * CELL_PAGES; page++)
            exclusive += (states[page] & OS_PAGE_EXCLUSIVE) != 0;
        gained += (int)number_max(exclusive - chunk->cells[at].counted, 0);
    }
    if (gained <= search->rules.faults_left)
        return;
    int64_t faults = number_max(search->source.count_faults(search->source.owner), search->faults);
    search->credit_ns -= FAULT_COUNT_COST_NS;
    search->rules.faults_left += faults - search->faults;
    search->faults = faults;
}

/* Faults from before a pass for copies cannot account for any that it did not find. */
static void forget_old_faults(struct page_search *search, const struct pass *pass)
{
    int64_t unread = number_max(pass->faults - search->faults, 0);
    search->faults += unread;
    search->rules.faults_left =
        number_min(search->rules.faults_left, search->faults - pass->faults);
}

/* Once a look. Returns whether the chunk changed. */
static bool scan(const struct look *look, uint64_t number)
{
    struct page_search *search = look->search;
    struct pages *pages = look->pages;
    struct chunk *chunk = pages_find(pages, number);
    uint8_t states[CHUNK_PAGES];
    if (chunk && chunk->scanned_in == search->looks)
        return false;
    search->credit_ns -= CHUNK_COST_NS;
    if (!search->source.read_pages(search->source.owner, number * CHUNK_PAGES, states))
        return false;
    if (chunk && has_shared(chunk))
        allow_copies(search, chunk, states);
    bool changed = scan_chunk(pages, &search->areas, number, states, &search->rules);
    if (!(chunk = pages_find(pages, number)))
        return false;
    uint8_t *heat = &pages->heat[pages_place_of(pages, chunk)];
    int present = present_in(chunk);
    bool has_room = present % CHUNK_PAGES || has_shared(chunk);
    *heat = changed && has_room ? FULL_HEAT : *heat && !changed ? *heat - 1 : 0;
    chunk->scanned_in = search->looks;
    search->credit_ns -= (int64_t)present * PAGE_COST_NS;
    return changed;
}

/* The last chunk that changed stays warm, since the next change is likely to be beside it. */
static void spread(const struct look *look, uint64_t number, int direction)
{
    while (may_go_on(look) && scan(look, number + direction))
        number += direction;
    const struct chunk *last = pages_find(look->pages, number);
    if (last)
        look->pages->heat[pages_place_of(look->pages, last)] = FULL_HEAT;
}

static void scan_nearby(const struct look *look)
{
    const struct pages *pages = look->pages;
    for (size_t place = pages->count; place-- > 0 && may_go_on(look);) {
        if (!pages->heat[place])
            continue;
        const struct chunk *chunk = &pages->chunks[place];
        bool is_new = chunk->scanned_in != look->search->looks;
        /* Beside a full chunk, growth goes on with no change in the chunk itself. */
        if (scan(look, chunk->number) ||
            (is_new && present_in(chunk) == CHUNK_PAGES &&
             (scan(look, chunk->number + 1) | scan(look, chunk->number - 1)))) {
            spread(look, chunk->number + 1, 1);
            spread(look, chunk->number - 1, -1);
        }
    }
}

static void add_mapping(void *context, const struct os_mapping *mapping)
{
    const struct look *look = context;
    struct page_search *search = look->search;
    uint64_t size = (uint64_t)look->pages->page_size;
    search->credit_ns -= MAPPING_COST_NS;
    if (!mapping->is_accessible)
        return;
    struct area area = {mapping->start / size, mapping->end / size, AREA_ANONYMOUS};
    if (mapping->inode || mapping->is_shared)
        area.kind = os_mapping_is_library(mapping) ? AREA_LIBRARY : AREA_DATA;
    /* The kernel may have joined the watcher's mappings to their neighbours. */
    for (size_t i = 0; i < COUNT_OF(search->source.own); i++) {
        uint64_t start = search->source.own[i].start / size, end = search->source.own[i].end / size;
        if (start >= area.end || end <= area.start)
            continue;
        areas_add(&search->areas, (struct area){area.start, start, area.kind});
        areas_add(&search->areas, (struct area){start, end, AREA_LIBRARY});
        area.start = end;
    }
    areas_add(&search->areas, area);
}

static void list_areas(struct look *look)
{
    struct page_search *search = look->search;
    size_t count = search->areas.count;
    int64_t credit_ns = search->credit_ns;
    if (look->is_awaited && search->listing_ns > MAX_LOOK_NS / 3)
        return;
    search->areas.count = 0;
    /* After a chroot there may be no list, and the last one has to do. */
    if (!search->source.each_mapping(search->source.owner, add_mapping, look))
        search->areas.count = count;
    search->listing_ns = credit_ns - search->credit_ns;
}

static bool shares_pages(const struct pages *pages)
{
    return pages->shared * pages->page_size >= PASS_GAP;
}

static bool copies_are_due(const struct look *look)
{
    const struct page_search *search = look->search;
    return shares_pages(look->pages) && search->faulted_ns &&
           search->copies_ns < search->faulted_ns + COPYING_TAIL_NS;
}

static void begin_pass(struct look *look, int64_t now_ns)
{
    struct page_search *search = look->search;
    struct pass pass = {.began_ns = now_ns, .expected = search->after - search->offset};
    /* Scans nearby keep up with most copying, so its passes leave some credit for them. */
    bool can_afford_copies =
        copies_are_due(look) &&
        (search->credit_ns > MAX_LOOK_NS || now_ns > search->copies_ns + COPIES_INTERVAL_NS);
    /* Each kind in turn, or steady growth would leave no time for copies. */
    bool copies_first = can_afford_copies && search->copies_ns < search->pass.began_ns;
    if (gap_needs_pass(look) && !copies_first) {
        pass.kind = gap_of(look) > 0 ? PASS_GROWTH : PASS_RELEASE;
        pass.is_thorough = search->rules.inherits;
    } else if (can_afford_copies) {
        pass.kind = PASS_COPIES;
        pass.is_thorough = true;
        pass.faults = search->source.count_faults(search->source.owner);
        search->credit_ns -= FAULT_COUNT_COST_NS;
        search->copies_ns = now_ns;
    } else if (search->faulted_ns > search->thorough_ns && search->credit_ns > MAX_CREDIT_NS / 2 &&
               now_ns > search->thorough_ns + THOROUGH_INTERVAL_NS) {
        pass.kind = PASS_GROWTH;
        pass.is_thorough = true;
        search->thorough_ns = now_ns;
    } else {
        return;
    }
    if (pass.kind == PASS_GROWTH)
        list_areas(look);
    search->pass = pass;
}

/* It varies, so that the next pass tries other chunks. */
static uint64_t step_in_vast_area(struct pass *pass, const struct area *area)
{
    int64_t behind = (int64_t)(pass->number - pass->last_used);
    int64_t ahead = (int64_t)(area->end / CHUNK_PAGES - pass->number);
    uint64_t mean = (uint64_t)number_min(behind, ahead) / STEP_SHARE;
    if (mean < 2)
        return 1;
    pass->has_skipped = true;
    return 1 + hash_word(pass->number + (uint64_t)pass->began_ns) % (2 * mean);
}

/* Steps may have passed over known chunks, and growth is most likely in or beside those. */
static bool step_beside_chunks(const struct look *look, struct pass *pass, size_t place)
{
    if (!pass->has_skipped || place >= look->pages->count)
        return false;
    const struct chunk *chunk = &look->pages->chunks[place];
    pass->place++;
    if (present_in(chunk) % CHUNK_PAGES)
        scan(look, chunk->number);
    for (int side = -1; side <= 1 && present_in(chunk); side += 2)
        if (!pages_find(look->pages, chunk->number + side))
            scan(look, chunk->number + side);
    return true;
}

/* These two scan a few chunks at most, and return false at the end of the pass. */
static bool step_through_areas(const struct look *look, struct pass *pass)
{
    const struct areas *areas = &look->search->areas;
    if (pass->place >= ROUND_COUNT * areas->count)
        return step_beside_chunks(look, pass, pass->place - ROUND_COUNT * areas->count);
    const struct area *area = &areas->all[pass->place % areas->count];
    enum round round = pass->place / areas->count;
    bool is_large = area->end - area->start > LARGE_AREA_PAGES;
    if (pass->number < area->start / CHUNK_PAGES)
        pass->number = pass->last_used = area->start / CHUNK_PAGES;
    if (is_large != (round == ROUND_LARGE) || pass->number * CHUNK_PAGES >= area->end) {
        pass->place++;
        pass->number = pass->last_used = 0;
        return true;
    }
    const struct chunk *chunk = pages_find(look->pages, pass->number);
    int present = chunk ? present_in(chunk) : 0;
    bool is_vast = area->end - area->start > VAST_AREA_PAGES;
    bool is_its_round = is_large || (present >= DENSE_PAGES) == (round == ROUND_DENSE);
    bool changed = present < CHUNK_PAGES && is_its_round && scan(look, pass->number);
    /* Such a pass is too dear to repeat for the next few pages. */
    if (changed && is_vast) {
        spread(look, pass->number, -1);
        spread(look, pass->number, 1);
    }
    if (changed || present)
        pass->last_used = pass->number;
    pass->number += is_vast ? step_in_vast_area(pass, area) : 1;
    return true;
}

static bool step_through_chunks(const struct look *look, struct pass *pass)
{
    if (pass->place >= look->pages->count)
        return false;
    const struct chunk *chunk = &look->pages->chunks[pass->place++];
    if (pass->kind == PASS_COPIES ? has_shared(chunk) : present_in(chunk))
        scan(look, chunk->number);
    return true;
}

/* What was missing as the pass began, and still is, cannot be found: as the zero page, which is
 * present but not counted, or the lag in the kernel's count. */
static void give_up_on_gap(const struct look *look, const struct pass *pass)
{
    int64_t left = pass->expected - look->pages->present, gap = gap_of(look);
    if (pass->kind == PASS_GROWTH)
        look->search->offset += number_max(number_min(left, gap), 0);
    else if (pass->kind == PASS_RELEASE)
        look->search->offset += number_min(number_max(left, gap), 0);
}

static bool has_done_its_job(const struct look *look, const struct pass *pass)
{
    int64_t gap = pass->kind == PASS_GROWTH ? gap_of(look) : -gap_of(look);
    return !pass->is_thorough && gap * look->pages->page_size < NEARBY_GAP;
}

static void continue_pass(const struct look *look)
{
    struct page_search *search = look->search;
    struct pass *pass = &search->pass;
    while (pass->kind && may_go_on(look)) {
        if (has_done_its_job(look, pass)) {
            pass->kind = PASS_NONE;
        } else if (!(pass->kind == PASS_GROWTH ? step_through_areas(look, pass)
                                               : step_through_chunks(look, pass))) {
            read_count_again(look);
            give_up_on_gap(look, pass);
            search->rules.inherits = false;
            if (pass->kind == PASS_COPIES)
                forget_old_faults(search, pass);
            pass->kind = PASS_NONE;
        }
    }
}

/* Where pages come in many places at once, scans nearby find little for their cost, and would leave
 * no credit for a pass. */
static bool is_time_for_nearby(const struct page_search *search, int64_t now_ns)
{
    return search->credit_ns > MAX_CREDIT_NS / 4 ||
           now_ns - search->nearby_ns >= search->nearby_cost_ns * TIME_SHARE;
}

static void earn(struct page_search *search, int64_t ns)
{
    search->credit_ns = number_min(search->credit_ns + ns, MAX_CREDIT_NS);
}

void search_see_fault(struct page_search *search, int64_t now_ns, int64_t weight_ns)
{
    search->faulted_ns = now_ns;
    earn(search, weight_ns / FAULT_SHARE);
}

bool search_look(struct page_search *search, struct pages *pages, int64_t now_ns,
                 enum look_kind kind)
{
    struct look look = {search, pages, 0, kind != LOOK_ORDINARY};
    int64_t count = read_count(&look);
    if (!count)
        return true;
    search->before = search->after = count;
    search->looks++;
    earn(search, search->looked_ns ? (now_ns - search->looked_ns) / TIME_SHARE : FIRST_CREDIT_NS);
    earn(search, number_max(count - search->highest, 0) * NEW_PAGE_CREDIT_NS);
    /* A peak can be over by the next look, so what it is made of must be found in this one. */
    bool is_urgent =
        kind != LOOK_ORDINARY || (count - search->highest) * pages->page_size >= STEEP_RISE;
    search->highest = number_max(search->highest, count);
    search->looked_ns = search->rules.now_ns = now_ns;
    search->rules.fresh_since_ns = search->settled_ns - FRESH_NS;
    search->rules.keeps_pages = kind == LOOK_IN_TEARDOWN;
    int64_t affordable_ns = kind == LOOK_ORDINARY ? number_min(search->credit_ns, MAX_LOOK_NS) : 0;
    look.floor_ns = search->credit_ns -
                    (is_urgent ? number_max(affordable_ns, MAX_LOOK_NS / 3) : affordable_ns);

    if ((gap_exceeds(&look, NEARBY_GAP) || copies_are_due(&look)) && may_go_on(&look) &&
        (is_urgent || is_time_for_nearby(search, now_ns))) {
        int64_t credit_ns = search->credit_ns, present = pages->present;
        scan_nearby(&look);
        int64_t found = pages->present - present;
        search->nearby_cost_ns =
            credit_ns - search->credit_ns - number_max(found, -found) * NEW_PAGE_CREDIT_NS / 3;
        search->nearby_ns = now_ns;
        read_count_again(&look);
    }
    if (!search->pass.kind && may_go_on(&look))
        begin_pass(&look, now_ns);
    continue_pass(&look);

    if (!search->pass.kind && pages->count > 2 * search->compacted_count + MAX_CHUNKS / 64) {
        pages_compact(pages);
        search->compacted_count = (uint32_t)number_min(pages->count, MAX_CHUNKS / 16 * 7);
    }
    bool is_settled = !gap_needs_pass(&look) && search->pass.kind != PASS_COPIES &&
                      !(shares_pages(pages) && search->copies_ns < search->faulted_ns);
    if (is_settled)
        search->settled_ns = now_ns;
    return is_settled;
}
