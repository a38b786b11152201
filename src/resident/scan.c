#include "resident/scan.h"

#include "base/number.h"

struct page_count {
    int present, exclusive;
};

void areas_add(struct areas *areas, struct area area)
{
    struct area *last = areas->count ? &areas->all[areas->count - 1] : NULL;
    /* A mapping that changes while the list is read can come twice. */
    if (last && area.start < last->end)
        area.start = last->end;
    if (area.start >= area.end)
        return;
    /* Across small gaps too, such as those between the stacks of threads. */
    uint64_t gap = area.kind == AREA_ANONYMOUS ? CELL_PAGES : 0;
    if (last && last->kind == area.kind && area.start - last->end <= gap)
        last->end = area.end;
    else if (areas->count < MAX_AREAS)
        areas->all[areas->count++] = area;
}

static const struct area *first_area_past(const struct areas *areas, uint64_t page)
{
    size_t low = 0, high = areas->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (areas->all[middle].end <= page)
            low = middle + 1;
        else
            high = middle;
    }
    return areas->all + low;
}

/* The last count is of library pages. Returns whether any page is present. */
static bool count_pages(const struct areas *areas, uint64_t first, const uint8_t *states,
                        struct page_count counts[CHUNK_CELLS + 1])
{
    const struct area *area = first_area_past(areas, first), *end = areas->all + areas->count;
    bool any = false;
    for (int at = 0; at < CHUNK_PAGES; at++) {
        if (!states[at])
            continue;
        while (area < end && area->end <= first + at)
            area++;
        enum area_kind kind = area < end && area->start <= first + at ? area->kind : AREA_ANONYMOUS;
        /* A new mapping, whose kind the next list will tell. */
        if (kind == AREA_ANONYMOUS && states[at] & OS_PAGE_OF_FILE)
            continue;
        struct page_count *count = &counts[kind == AREA_LIBRARY ? CHUNK_CELLS : at / CELL_PAGES];
        count->present++;
        count->exclusive += (states[at] & OS_PAGE_EXCLUSIVE) != 0;
        any = true;
    }
    return any;
}

/* A page stays with the process that had it first, even once a child shares it. */
static int counted_now(struct page_count count, int counted_before)
{
    return (int)number_max(count.exclusive, number_min(counted_before, count.present));
}

static struct cell with_new_pages(struct chunk *chunk, struct cell cell, struct cell old,
                                  struct scan_rules *rules)
{
    int gained = cell.counted - old.counted;
    int copied = (int)number_min(gained, old.present - old.counted);
    bool is_explained = !rules->inherits && copied <= rules->faults_left;
    rules->faults_left -= is_explained ? copied : 0;
    /* A cell goes to the line that touched most of it. */
    if (cell.state == CELL_HEAP || (gained <= old.counted && !cell_is_unclaimed(old)))
        return cell;
    if (!is_explained) {
        cell.state = CELL_INHERITED;
        return cell;
    }
    bool is_fresh = cell.in_block && chunk->allocated_ns >= rules->fresh_since_ns;
    cell.state = is_fresh ? CELL_FRESH : CELL_UNCLAIMED;
    chunk->grown_ns = rules->now_ns;
    return cell;
}

static bool update_cell(struct pages *pages, struct chunk *chunk, int at, struct page_count count,
                        struct scan_rules *rules)
{
    struct cell old = chunk->cells[at], cell = old;
    cell.present = count.present;
    bool is_own = rules->has_forked && old.in_block && chunk->allocated_ns >= rules->fresh_since_ns;
    int unseen = is_own ? (int)number_max(count.present - old.present, 0) : 0;
    cell.counted = counted_now(count, old.counted + unseen);
    if ((cell.present == old.present && cell.counted == old.counted) ||
        (rules->keeps_pages && cell.present < old.present))
        return false;
    /* Another may have the addresses next; and a parent's heap is not this process's own. */
    if (cell.state == CELL_HEAP && (!cell.present || cell.present > cell.counted))
        cell.state = cell.counted ? CELL_INHERITED : CELL_UNCLAIMED;
    if (cell.counted > old.counted)
        cell = with_new_pages(chunk, cell, old, rules);
    if (!cell.present && !cell.in_block)
        cell = (struct cell){0};
    pages_set_cell(pages, chunk, at, cell);
    return true;
}

bool scan_chunk(struct pages *pages, const struct areas *areas, uint64_t number,
                const uint8_t states[CHUNK_PAGES], struct scan_rules *rules)
{
    struct page_count counts[CHUNK_CELLS + 1] = {0};
    struct chunk *chunk = count_pages(areas, number * CHUNK_PAGES, states, counts)
                              ? pages_add(pages, number)
                              : pages_find(pages, number);
    if (!chunk)
        return false;
    struct page_count library = counts[CHUNK_CELLS];
    bool changed = library.present != chunk->library_present;
    pages_set_library(pages, chunk, library.present, counted_now(library, chunk->library_counted));
    for (int at = 0; at < CHUNK_CELLS; at++)
        changed |= update_cell(pages, chunk, at, counts[at], rules);
    return changed;
}
