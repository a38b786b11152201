/* What allocations and frees say about who owns pages. A range has the cells whose middles it
 * holds.
 *
 * Context: as resident.h. */
#pragma once

#include "resident/pages.h"

/* A smaller block is too small for cells of its own. */
#define BLOCKS_LEAST_PAGES (INT64_C(2) * CELL_PAGES)

struct block_range {
    uintptr_t address;
    size_t size;
};

/* Pages that are already resident there go to the stack. So do the first `carried` bytes, which
 * have moved there without being touched, as far as `most_present` allows. */
void blocks_allocate(struct pages *pages, struct block_range block, size_t carried, uint32_t stack,
                     int64_t now_ns);

/* The range is an allocator's: a block that it has taken back, or an arena for small ones. */
void blocks_keep(struct pages *pages, struct block_range range);

/* A small block lies here, so the chunk around it is an allocator's. */
void blocks_see_small(struct pages *pages, uintptr_t address);

/* The range has gone back to the system; for the second, only its pages have. */
void blocks_unmap(struct pages *pages, struct block_range range);
void blocks_release(struct pages *pages, struct block_range range);
