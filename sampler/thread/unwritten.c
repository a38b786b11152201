#include "sampler/thread/unwritten.h"

#include "base/clock.h"
#include "base/number.h"
#include "sampler/thread/sampler.h"

#define WHOLE UINT8_MAX
/* The allocator's own headers touch most pages of smaller blocks. */
#define LEAST_PAGES 4
/* The map's cells are too coarse to tell that less than this is missing. */
#define LEAST_MISSING (WHOLE / 8)
/* Blocks are taken to be written while the heap's pages suffice, give or take sampling noise. */
#define NOISE_BYTES (4 << 20)
#define NOISE_SHARE 16
#define REVIEWS_A_LOOK 1024

static int64_t missing_of(int64_t weight, uint8_t missing)
{
    return weight * missing / WHOLE;
}

int64_t unwritten_counted(const struct unwritten *unwritten, int32_t slot, int64_t weight)
{
    return weight - missing_of(weight, unwritten->count ? unwritten->blocks[slot].missing : 0);
}

int64_t unwritten_hold(struct sampler *sampler, const struct memory_event *event)
{
    struct unwritten *unwritten = &sampler->resident.unwritten;
    int64_t pages = (int64_t)event->size / sampler->resident.map.pages.page_size;
    if (pages < LEAST_PAGES || unwritten->count == MAX_UNWRITTEN)
        return (int64_t)event->held;
    unwritten->blocks[event->slot].pages = (uint8_t)number_min(pages, UINT8_MAX);
    unwritten->blocks[event->slot].missing = WHOLE;
    unwritten->slots[unwritten->count++] = event->slot;
    unwritten->missing_bytes += (int64_t)event->held;
    return 0;
}

int64_t unwritten_free(struct unwritten *unwritten, int32_t slot, int64_t weight)
{
    int64_t counted = unwritten_counted(unwritten, slot, weight);
    if (counted != weight)
        unwritten->blocks[slot].missing = 0;
    unwritten->missing_bytes -= weight - counted;
    return counted;
}

static uint8_t missing_by_map(struct sampler *sampler, int32_t slot)
{
    struct pages *pages = &sampler->resident.map.pages;
    int count = sampler->resident.unwritten.blocks[slot].pages;
    uintptr_t address = shared_block_address(sampler->shared, slot);
    int missing =
        (int)(WHOLE * (1 - pages_share_present(pages, address / pages->page_size, count)));
    return missing < LEAST_MISSING ? 0 : (uint8_t)missing;
}

/* Returns whether a part is still missing. */
static bool review(struct sampler *sampler, int32_t slot, bool is_doubtful)
{
    struct unwritten *unwritten = &sampler->resident.unwritten;
    const struct block *block = &sampler->holdings.blocks[slot];
    uint8_t before = unwritten->blocks[slot].missing;
    if (!before)
        return false;
    /* Pages stay once they are written, and the slot may have lost its address to a free. */
    uint8_t after = is_doubtful ? (uint8_t)number_min(before, missing_by_map(sampler, slot)) : 0;
    int64_t found =
        missing_of((int64_t)block->bytes, before) - missing_of((int64_t)block->bytes, after);
    unwritten->blocks[slot].missing = after;
    unwritten->missing_bytes -= found;
    if (found)
        resident_memory_weigh(sampler, block->stack, found);
    return after;
}

static void review_new(struct sampler *sampler)
{
    struct resident_memory *memory = &sampler->resident;
    struct unwritten *unwritten = &memory->unwritten;
    int64_t heap = resident_parts(&memory->map).heap;
    bool is_doubtful = memory->weighed_bytes + unwritten->missing_bytes >
                       heap + number_max(NOISE_BYTES, heap / NOISE_SHARE);
    for (size_t i = unwritten->reviewed; i < unwritten->count; i++)
        if (review(sampler, unwritten->slots[i], is_doubtful))
            unwritten->slots[unwritten->reviewed++] = unwritten->slots[i];
    unwritten->count = unwritten->reviewed;
}

void unwritten_review(struct sampler *sampler, int64_t now_ns, bool is_last)
{
    struct unwritten *unwritten = &sampler->resident.unwritten;
    review_new(sampler);
    /* A round starts only if pages have come since the last one did. */
    if (is_last ||
        (!unwritten->next && sampler->resident.map.changed_ns > unwritten->reviewed_ns)) {
        unwritten->next = unwritten->count;
        unwritten->reviewed_ns = now_ns;
    }
    for (int left = is_last ? MAX_UNWRITTEN : REVIEWS_A_LOOK; left && unwritten->next; left--) {
        int32_t *slot = &unwritten->slots[--unwritten->next];
        if (!review(sampler, *slot, true))
            *slot = unwritten->slots[unwritten->reviewed = --unwritten->count];
    }
}
