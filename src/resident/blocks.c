#include "resident/blocks.h"

/* Beyond this many chunks, there is room only for those with pages. */
#define MAX_RESERVED_CHUNKS (MAX_CHUNKS / 2)

struct cell_walk {
    struct pages *pages;
    uint64_t next, end;
    bool adds_chunks;
    struct chunk *chunk;
    int at;
    /* A range can be terabytes long. Then the rest, from `first` on, is found among the chunks. */
    bool is_by_place;
    uint64_t first;
    size_t place;
};

static uint64_t nearest_cell(const struct pages *pages, uintptr_t address)
{
    uint64_t cell_size = (uint64_t)pages->page_size * CELL_PAGES;
    return (address + cell_size / 2) / cell_size;
}

/* The pages just outside the range's cells are left to a scan. */
static void warm(struct pages *pages, uintptr_t address)
{
    struct chunk *chunk = pages_find(pages, address / pages->page_size / CHUNK_PAGES);
    if (chunk && !pages->heat[pages_place_of(pages, chunk)])
        pages->heat[pages_place_of(pages, chunk)] = 1;
}

static struct cell_walk walk_begin(struct pages *pages, struct block_range range, bool adds_chunks)
{
    return (struct cell_walk){.pages = pages,
                              .next = nearest_cell(pages, range.address),
                              .end = nearest_cell(pages, range.address + range.size),
                              .adds_chunks = adds_chunks};
}

static bool find_by_place(struct cell_walk *walk)
{
    while (walk->place < walk->pages->count) {
        walk->chunk = &walk->pages->chunks[walk->place++];
        uint64_t start = walk->chunk->number * CHUNK_CELLS;
        walk->next = start > walk->first ? start : walk->first;
        if (walk->next < start + CHUNK_CELLS && walk->next < walk->end)
            return true;
    }
    return false;
}

static bool find_chunk(struct cell_walk *walk)
{
    struct pages *pages = walk->pages;
    while (!walk->is_by_place && walk->next < walk->end) {
        uint64_t number = walk->next / CHUNK_CELLS;
        walk->chunk = walk->adds_chunks && pages->count < MAX_RESERVED_CHUNKS
                          ? pages_add(pages, number)
                          : pages_find(pages, number);
        if (walk->chunk)
            return true;
        walk->first = walk->next = (number + 1) * CHUNK_CELLS;
        walk->is_by_place = walk->end / CHUNK_CELLS - number > pages->count;
    }
    return walk->is_by_place && find_by_place(walk);
}

static bool walk_next(struct cell_walk *walk)
{
    bool is_in_chunk = walk->chunk && walk->next % CHUNK_CELLS && walk->next < walk->end;
    if (!is_in_chunk && !find_chunk(walk))
        return false;
    walk->at = (int)(walk->next++ % CHUNK_CELLS);
    return true;
}

static void warm_ends(struct pages *pages, struct block_range range)
{
    warm(pages, range.address);
    warm(pages, range.address + range.size - 1);
}

void blocks_allocate(struct pages *pages, struct block_range block, size_t carried, uint32_t stack,
                     int64_t now_ns)
{
    uint64_t carried_end = nearest_cell(pages, block.address + carried);
    for (struct cell_walk walk = walk_begin(pages, block, true); walk_next(&walk);) {
        struct cell cell = walk.chunk->cells[walk.at];
        if (walk.next <= carried_end && !cell.present) {
            /* What was never touched has moved too, but is not resident. */
            if (pages->present + CELL_PAGES <= pages->most_present)
                cell.present = cell.counted = CELL_PAGES;
            else
                carried_end = walk.next - 1;
        }
        cell.stack = stack;
        cell.in_block = true;
        cell.state = cell.counted ? CELL_OWNED : CELL_UNCLAIMED;
        walk.chunk->allocated_ns = now_ns;
        pages_set_cell(pages, walk.chunk, walk.at, cell);
    }
    warm_ends(pages, block);
    warm(pages, carried_end * CELL_PAGES * pages->page_size);
}

static void keep_cell(struct pages *pages, struct chunk *chunk, int at)
{
    struct cell old = chunk->cells[at];
    pages_set_cell(
        pages, chunk, at,
        (struct cell){.present = old.present, .counted = old.counted, .state = CELL_HEAP});
}

void blocks_keep(struct pages *pages, struct block_range range)
{
    for (struct cell_walk walk = walk_begin(pages, range, true); walk_next(&walk);)
        keep_cell(pages, walk.chunk, walk.at);
    warm_ends(pages, range);
}

void blocks_see_small(struct pages *pages, uintptr_t address)
{
    uint64_t page = address / pages->page_size;
    struct chunk *chunk = pages_add(pages, page / CHUNK_PAGES);
    if (!chunk)
        return;
    struct cell own = chunk->cells[page % CHUNK_PAGES / CELL_PAGES];
    if (own.state == CELL_HEAP || own.in_block)
        return;
    /* In a heap that came from a parent, pages go to the lines that copy them. */
    for (int at = 0; at < CHUNK_CELLS; at++)
        if (chunk->cells[at].present > chunk->cells[at].counted)
            return;
    for (int at = 0; at < CHUNK_CELLS; at++)
        if (!chunk->cells[at].in_block)
            keep_cell(pages, chunk, at);
    warm(pages, address);
}

void blocks_unmap(struct pages *pages, struct block_range range)
{
    for (struct cell_walk walk = walk_begin(pages, range, false); walk_next(&walk);)
        pages_set_cell(pages, walk.chunk, walk.at, (struct cell){0});
    warm_ends(pages, range);
}

void blocks_release(struct pages *pages, struct block_range range)
{
    for (struct cell_walk walk = walk_begin(pages, range, false); walk_next(&walk);) {
        struct cell old = walk.chunk->cells[walk.at];
        pages_set_cell(
            pages, walk.chunk, walk.at,
            (struct cell){.stack = old.in_block ? old.stack : 0, .in_block = old.in_block});
    }
    warm_ends(pages, range);
}
