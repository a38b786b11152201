#include "sampler/shared/greenlets.h"

static struct address_table table_of(const struct greenlets *greenlets)
{
    return (struct address_table){greenlets->keys, GREENLET_BITS};
}

void greenlets_add(struct greenlets *greenlets, uintptr_t address)
{
    int32_t slot = address_claim(table_of(greenlets), address);
    if (slot == NO_SLOT) {
        greenlets->overflowed = true;
        return;
    }
    if (!greenlets->is_used[slot / GREENLET_SLOTS_PER_PAGE])
        greenlets->is_used[slot / GREENLET_SLOTS_PER_PAGE] = true;
    address_set(table_of(greenlets), slot, address);
    greenlets->count++;
}

void greenlets_remove(struct greenlets *greenlets, uintptr_t address)
{
    int32_t slot = address_find(table_of(greenlets), address);
    if (slot == NO_SLOT)
        return;
    address_set(table_of(greenlets), slot, ADDRESS_FREE);
    greenlets->count--;
}

uintptr_t greenlets_next(const struct greenlets *greenlets, size_t *cursor)
{
    for (size_t slot = *cursor; slot < 1 << GREENLET_BITS;) {
        size_t page = slot / GREENLET_SLOTS_PER_PAGE, end = (page + 1) * GREENLET_SLOTS_PER_PAGE;
        for (slot = greenlets->is_used[page] ? slot : end; slot < end; slot++) {
            uintptr_t address = atomic_load_explicit(&greenlets->keys[slot], memory_order_relaxed);
            if (address > ADDRESS_ABANDONED) {
                *cursor = slot + 1;
                return address;
            }
        }
    }
    return 0;
}

struct py_greenlet_layout greenlets_layout(struct greenlets *greenlets, struct py_reader *wary,
                                           uintptr_t main)
{
    struct py_greenlet_layout layout = greenlets->layout;
    if (!layout.stack && py_greenlet_find_layout(wary, main, &layout))
        greenlets->layout = layout;
    return layout;
}

struct py_reader *greenlets_follow(struct greenlets *greenlets, struct py_greenlet_chain *chain,
                                   struct py_reader *reader, struct py_reader *wary, uintptr_t main)
{
    if (!main || greenlets->is_unseen)
        return reader;
    struct py_greenlet_layout layout = greenlets_layout(greenlets, wary, main);
    return layout.stack ? py_greenlet_chain_of_thread(chain, reader, wary, layout, main) : reader;
}
