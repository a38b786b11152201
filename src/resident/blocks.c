#include "resident/blocks.h"

/* Beyond this many chunks, there is room only for those with pages. */
#define MAX_RESERVED_CHUNKS (MAX_CHUNKS / 2)

struct cell_walk {
    struct pages *pages;
    uint64_t next, end;
    bool adds_chunks;
    struct chunk *chunk;
    int at;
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

static bool walk_next(struct cell_walk *walk)
{
    while (walk->next < walk->end) {
        uint64_t number = walk->next / CHUNK_CELLS;
        if (!walk->chunk || walk->chunk->number != number)
            walk->chunk = walk->adds_chunks && walk->pages->count < MAX_RESERVED_CHUNKS
                              ? pages_add(walk->pages, number)
                              : pages_find(walk->pages, number);
        if (walk->chunk) {
            walk->at = (int)(walk->next++ % CHUNK_CELLS);
            return true;
        }
        walk->next = (number + 1) * CHUNK_CELLS;
    }
    return false;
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
        if (walk.next <= carried_end && !cell.present)
            cell.present = cell.counted = CELL_PAGES;
        cell.stack = stack;
        cell.in_block = true;
        cell.state = cell.counted ? CELL_OWNED : CELL_UNCLAIMED;
        walk.chunk->allocated_ns = now_ns;
        pages_set_cell(pages, walk.chunk, walk.at, cell);
    }
    warm_ends(pages, block);
    warm(pages, block.address + carried);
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
