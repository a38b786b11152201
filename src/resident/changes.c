#include "resident/changes.h"

#include <string.h>

static bool overlap(struct block_range a, struct block_range b)
{
    return a.address < b.address + b.size && b.address < a.address + a.size;
}

static bool covers(struct block_range outer, struct block_range inner)
{
    return outer.address <= inner.address &&
           inner.address + inner.size <= outer.address + outer.size;
}

/* New marks replace old ones but leave the pages. A release takes the pages but leaves the marks.
 */
static bool outdoes(enum change_kind later, enum change_kind earlier)
{
    return later == CHANGE_UNMAP ||
           (later != CHANGE_RELEASE && (earlier == CHANGE_ALLOCATE || earlier == CHANGE_KEEP));
}

static void drop(struct changes *changes, struct change *change)
{
    changes->count--;
    memmove(change, change + 1, (size_t)(changes->all + changes->count - change) * sizeof *change);
}

/* Drops the changes that this one replaces. Returns whether it is still needed itself. */
static bool replace_earlier(struct changes *changes, struct change change)
{
    for (size_t i = changes->count; i-- > 0;) {
        struct change earlier = changes->all[i];
        if (!overlap(earlier.range, change.range))
            continue;
        if (earlier.kind == change.kind && change.kind != CHANGE_ALLOCATE &&
            covers(earlier.range, change.range))
            return false;
        if (earlier.range.address != change.range.address || !covers(change.range, earlier.range) ||
            !outdoes(change.kind, earlier.kind))
            return true;
        drop(changes, &changes->all[i]);
        if (earlier.is_mapped && change.kind == CHANGE_UNMAP &&
            earlier.range.size == change.range.size)
            return false;
    }
    return true;
}

void changes_add(struct changes *changes, struct pages *pages, struct change change)
{
    if (!replace_earlier(changes, change))
        return;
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
        else
            blocks_release(pages, change->range);
    changes->count = 0;
}
