#include "sampler/shared/brief_blocks.h"

#include "sampler/shared/shared.h"

/* With no address, the second marks a place that a thread is changing. */
enum state {
    UNRECORDED,
    BEING_RECORDED,
    RECORDED,
};
#define BUSY ((uintptr_t)BEING_RECORDED)
#define STATE_MASK ((uintptr_t)3)

#define STORE(field, value) atomic_store_explicit(&(field), value, memory_order_release)

static uint32_t place_of(uintptr_t address)
{
    return (uint32_t)(address_hash(address) >> (64 - BRIEF_BITS));
}

bool brief_blocks_add(struct brief_blocks *blocks, uintptr_t address,
                      const struct brief_block *block)
{
    uint32_t place = place_of(address);
    if (address & STATE_MASK ||
        !atomic_compare_exchange_strong(&blocks->words[place], &(uintptr_t){0}, BUSY))
        return false;
    STORE(blocks->details[place].size, block->size);
    STORE(blocks->details[place].volume, block->volume);
    STORE(blocks->details[place].signature, block->signature);
    STORE(blocks->details[place].python, block->python);
    STORE(blocks->details[place].is_mapped, block->is_mapped);
    STORE(blocks->words[place], address);
    STORE(blocks->has_news, true);
    return true;
}

static inline struct brief_block read_details(const struct brief_blocks *blocks, uint32_t place)
{
    __auto_type details = &blocks->details[place];
    return (struct brief_block){details->size, details->volume, details->signature, details->python,
                                details->is_mapped};
}

bool brief_blocks_take(struct brief_blocks *blocks, uintptr_t address, int32_t *slot,
                       struct brief_block *block)
{
    uint32_t place = place_of(address);
    uintptr_t word = blocks->words[place];
    do
        if (!address || (word & ~STATE_MASK) != address)
            return false;
    while (!atomic_compare_exchange_weak(&blocks->words[place], &word, BUSY));
    *slot = word & RECORDED ? blocks->details[place].slot : NO_SLOT;
    if (block)
        *block = read_details(blocks, place);
    STORE(blocks->words[place], 0);
    return true;
}

uintptr_t brief_blocks_at(struct brief_blocks *blocks, uint32_t place)
{
    return blocks->words[place] & ~STATE_MASK;
}

uintptr_t brief_blocks_find_slot(struct brief_blocks *blocks, int32_t slot)
{
    for (uint32_t place = 0; place < COUNT_OF(blocks->words); place++) {
        uintptr_t word = blocks->words[place];
        if (word & RECORDED && blocks->details[place].slot == slot)
            return word & ~STATE_MASK;
    }
    return 0;
}

/* Returns its slot, or NO_SLOT if no event was pushed. */
static int32_t push_block(const struct process *process, uint32_t place, uintptr_t address)
{
    struct shared *shared = process->shared;
    struct brief_block block = read_details(&shared->brief, place);
    struct memory_event fields = {
        .type = EVENT_ALLOC,
        .thread = NO_THREAD,
        .python = block.python,
        .is_mapped = block.is_mapped,
        .held = block.size,
        .volume = block.volume,
        .size = block.size,
        .address = address,
        .signature = block.signature,
    };
    /* Otherwise those may be the next block's. */
    if (shared->brief.words[place] != (address | BEING_RECORDED) ||
        (fields.slot = address_claim(shared_blocks(shared), address)) == NO_SLOT)
        return NO_SLOT;
    struct memory_event *event = shared_reserve(process, sizeof *event);
    if (!event) {
        address_set(shared_blocks(shared), fields.slot, ADDRESS_FREE);
        return NO_SLOT;
    }
    *event = fields;
    ring_commit(event);
    return fields.slot;
}

static void record(const struct process *process, uint32_t place, uintptr_t address)
{
    struct shared *shared = process->shared;
    int32_t slot = push_block(process, place, address);
    shared->brief.details[place].slot = slot;
    if (slot == NO_SLOT)
        shared->brief.has_news = true;
    if (atomic_compare_exchange_strong(&shared->brief.words[place],
                                       &(uintptr_t){address | BEING_RECORDED},
                                       address | (slot == NO_SLOT ? UNRECORDED : RECORDED)) ||
        slot == NO_SLOT)
        return;
    /* It has gone meanwhile. */
    shared_free_block(shared, slot, address);
}

void brief_blocks_record(const struct process *process)
{
    struct brief_blocks *blocks = &process->shared->brief;
    if (!blocks->has_news || !atomic_exchange(&blocks->has_news, false))
        return;
    for (uint32_t place = 0; place < COUNT_OF(blocks->words); place++) {
        uintptr_t word = blocks->words[place];
        if (word && !(word & STATE_MASK) &&
            atomic_compare_exchange_strong(&blocks->words[place], &word, word | BEING_RECORDED))
            record(process, place, word);
    }
}
