/* Holds allocations and frees of large blocks until the next look. Most blocks are gone by then,
 * and marking each one's cells would cost in proportion to its size. Empty when zeroed.
 *
 * Context: as resident.h. */
#pragma once

#include "resident/blocks.h"

#define MAX_CHANGES 256

/* After the functions of blocks.h. */
enum change_kind {
    CHANGE_ALLOCATE,
    CHANGE_KEEP,
    CHANGE_UNMAP,
    CHANGE_RELEASE,
};

struct change {
    enum change_kind kind;
    struct block_range range;
    /* The rest is for an allocation. */
    uint32_t stack;
    /* It has a mapping to itself, so there were no pages before it. */
    bool is_mapped;
    size_t carried;
    int64_t time_ns;
};

struct changes {
    size_t count;
    struct change all[MAX_CHANGES];
};

void changes_add(struct changes *changes, struct pages *pages, struct change change);
void changes_apply(struct changes *changes, struct pages *pages);
