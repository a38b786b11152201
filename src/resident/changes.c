#include "resident/changes.h"

/* How far back to look for a change to the same block. */
#define NEAR_CHANGES 16

static bool overlap(struct block_range a, struct block_range b)
{
    return a.address < b.address + b.size && b.address < a.address + a.size;
}

static struct change *latest_overlapping(struct changes *changes, struct block_range range)
{
    for (size_t i = changes->count; i > 0 && i + NEAR_CHANGES > changes->count; i--)
        if (changes->all[i - 1].kind && overlap(changes->all[i - 1].range, range))
            return &changes->all[i - 1];
    return NULL;
}

void changes_add(struct changes *changes, struct pages *pages, struct change change)
{
    struct change *earlier = latest_overlapping(changes, change.range);
    if (earlier && earlier->range.address == change.range.address &&
        earlier->range.size <= change.range.size) {
        bool is_undone = earlier->kind == CHANGE_ALLOCATE && change.kind == CHANGE_UNMAP &&
                         earlier->range.size == change.range.size && earlier->is_mapped;
        /* New marks replace old ones, but only unmapping takes the pages away. */
        if (earlier->kind != CHANGE_UNMAP)
            earlier->kind = CHANGE_CANCELLED;
        while (changes->count && !changes->all[changes->count - 1].kind)
            changes->count--;
        if (is_undone)
            return;
    }
    if (changes->count == MAX_CHANGES)
        changes_apply(changes, pages);
    changes->all[changes->count++] = change;
}

void changes_apply(struct changes *changes, struct pages *pages)
{
    for (const struct change *change = changes->all; change < changes->all + changes->count;
         change++)
        if (change->kind == CHANGE_ALLOCATE)
            blocks_allocate(pages, change->range, change->carried, change->stack, change->time_ns);
        else if (change->kind == CHANGE_KEEP)
            blocks_keep(pages, change->range);
        else if (change->kind == CHANGE_UNMAP)
            blocks_unmap(pages, change->range);
    changes->count = 0;
}
