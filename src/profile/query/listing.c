#include "profile/query/listing.h"

#include <stdlib.h>

static int compare_items(const void *left, const void *right)
{
    const struct listing_item *a = left, *b = right;
    return a->number != b->number ? NUMBER_ORDER(a->number, b->number)
                                  : NUMBER_ORDER(a->row->id, b->row->id);
}

/* Lists the lines from `from` up to `to` as far as they are `shown`, and the rest as one gap. */
static void add_plain(struct listing *listing, uint32_t from, uint32_t to, uint32_t shown)
{
    for (; from < to && from <= shown; from++)
        ARRAY_PUSH(listing->items, (struct listing_item){.number = from});
    if (from < to)
        ARRAY_PUSH(listing->items, (struct listing_item){.number = from, .gap = true});
}

void listing_make(struct listing *listing, const struct profile *profile, const struct table *lines,
                  uint32_t file_id, bool reduced)
{
    struct listing costly = {0};
    for (size_t i = 0; i < lines->storage.count; i++) {
        struct row *row = &lines->storage.items[i];
        if (row->place.file_id == file_id && (row->active || !reduced))
            ARRAY_PUSH(costly.items, (struct listing_item){.number = row->place.line, .row = row});
    }
    if (costly.items.count)
        qsort(costly.items.items, costly.items.count, sizeof(struct listing_item), compare_items);
    uint32_t line_count = profile_source(profile, file_id).line_count;
    uint32_t shown = reduced ? 0 : line_count, next = 1;
    listing->items.count = 0;
    for (size_t i = 0; i < costly.items.count; i++) {
        add_plain(listing, next, costly.items.items[i].number, shown);
        ARRAY_PUSH(listing->items, costly.items.items[i]);
        next = costly.items.items[i].number + 1;
    }
    add_plain(listing, next, line_count + 1, shown);
    listing_free(&costly);
}

void listing_free(struct listing *listing)
{
    free(listing->items.items);
    *listing = (struct listing){0};
}
