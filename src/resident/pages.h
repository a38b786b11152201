/* A map of a process's resident pages, and of whose they are. Empty when zeroed.
 *
 * A cell is 16 pages with one owner, and a chunk is 32 cells: what one page table covers. Only
 * chunks that hold something are kept.
 *
 * Context: as resident.h. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CELL_PAGES 16
#define CHUNK_CELLS 32
#define CHUNK_PAGES 512
/* 128 GB, in pages of 4 kB. */
#define MAX_CHUNKS 65535
#define CELL_STACK_BITS 18

enum cell_state {
    /* Its pages wait for a sample to claim them. */
    CELL_UNCLAIMED,
    /* The same, but they came so soon after their block that its line is the likely one. */
    CELL_FRESH,
    CELL_OWNED,
    /* An allocator's: freed, or in small blocks, which are counted by sampling instead. */
    CELL_HEAP,
    /* They were there before watching began, or another process left them to this one. */
    CELL_INHERITED,
    CELL_STATE_COUNT
};

struct cell {
    /* The owner; before there is one, the stack that allocated its block, or 0. */
    uint32_t stack : CELL_STACK_BITS;
    /* Pages that are resident, and those of them that no other process had first. */
    uint32_t present : 5, counted : 5;
    uint32_t state : 3;
    /* It lies in a block whose free will be seen. */
    uint32_t in_block : 1;
};

struct chunk {
    /* Its first page, divided by CHUNK_PAGES. */
    uint64_t number;
    /* When a block was last allocated in it, and when it last gained unclaimed pages. */
    int64_t allocated_ns, grown_ns;
    /* The pages of libraries are in no cell. */
    uint16_t library_present, library_counted;
    uint32_t scanned_in;
    struct cell cells[CHUNK_CELLS];
};

/* Called when a stack gains or loses pages. `first_touched` says that no free will be seen. */
typedef void pages_charge(void *owner, uint32_t stack, int64_t bytes, bool first_touched);

struct pages {
    pages_charge *charge;
    void *owner;
    int64_t page_size;

    /* In pages. `shared` is what is present in cells but not counted. */
    int64_t present, shared, library_counted, library_shared, counted[CELL_STATE_COUNT];
    /* What the kernel's count left room for when changes were last due. */
    int64_t most_present;
    /* A chunk found no room. */
    bool overflowed;
    uint32_t count;
    /* Apart from the chunks, so that a pass over them is quick: how many more fruitless scans each
     * may have before it is no longer looked at first, and whether it may have cells to claim. */
    uint8_t heat[MAX_CHUNKS];
    bool has_unclaimed[MAX_CHUNKS];
    uint16_t index[2 * (MAX_CHUNKS + 1)];
    struct chunk chunks[MAX_CHUNKS];
};

static inline bool cell_is_unclaimed(struct cell cell)
{
    return cell.counted && cell.state <= CELL_FRESH;
}

static inline size_t pages_place_of(const struct pages *pages, const struct chunk *chunk)
{
    return (size_t)(chunk - pages->chunks);
}

/* NULL if it is not kept; and, for the second, if there is no room. */
struct chunk *pages_find(struct pages *pages, uint64_t number);
struct chunk *pages_add(struct pages *pages, uint64_t number);

/* The part of a run of pages that is resident, as nearly as its cells tell. */
double pages_share_present(struct pages *pages, uint64_t first, int count);

/* The only ways to change a chunk, since they keep the sums and tell the owner. */
void pages_set_cell(struct pages *pages, struct chunk *chunk, int at, struct cell cell);
void pages_set_library(struct pages *pages, struct chunk *chunk, int present, int counted);

/* Drops the chunks that hold nothing, which moves the others. */
void pages_compact(struct pages *pages);

/* Charges all that stacks own once more. */
void pages_restate(const struct pages *pages);

void pages_each_stack(const struct pages *pages, void (*visit)(void *context, uint32_t stack),
                      void *context);
