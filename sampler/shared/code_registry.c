#include "sampler/shared/code_registry.h"

#include <assert.h>

#include "python/frame.h"
#include "sampler/shared/shared.h"

#define MAX_NAME_SIZE 512
#define MAX_UTF8_SIZE 4

/* Added to an address while its object is being copied. No search finds such a slot, but the
 * destructor can take it away. */
#define PENDING ((uintptr_t)1)

enum trait {
    TRAIT_COROUTINE = 1 << 0,
    TRAIT_NAMES_LABEL = 1 << 1,
    TRAIT_READ_IN_PLACE = 1 << 2,
    TRAIT_RESUMABLE = 1 << 3,
};

/* Those that every walk needs. They fit in the spare bits of an address. */
#define WALK_TRAITS ((uintptr_t)(TRAIT_COROUTINE | TRAIT_NAMES_LABEL))

static struct known_code known(int32_t slot, uintptr_t traits)
{
    return (struct known_code){slot, traits & TRAIT_COROUTINE, traits & TRAIT_NAMES_LABEL};
}

/* Code objects whose destructors are running. */
static struct address_table dying_codes(struct shared *shared)
{
    return (struct address_table){shared->dying_codes, DYING_CODE_BITS};
}

/* The table spreads a stack's code over as many pages as it has frames, each of them cold. So code
 * that was found lately is also kept in a few pages, a word each: its address, with traits in the
 * lowest bits, and its slot. */
static _Atomic uint64_t *recent_word(struct shared *shared, uintptr_t address)
{
    return &shared->recent_codes[address_hash(address) >> (64 - RECENT_CODE_BITS)];
}

static void keep_as_recent(struct shared *shared, uintptr_t address, int32_t slot, uintptr_t traits)
{
    /* The word has room for both, and the lowest bits of the address are spare. */
    assert(slot >= 0 && slot < 1 << CODE_BITS && !(address & WALK_TRAITS));
    if (address >> (64 - CODE_BITS))
        return;
    *recent_word(shared, address) =
        (uint64_t)(address | (traits & WALK_TRAITS)) << CODE_BITS | slot;
    /* It may have been retired meanwhile. */
    if (shared->codes[slot] != address)
        *recent_word(shared, address) = 0;
}

static void forget_as_recent(struct shared *shared, uintptr_t address)
{
    if ((*recent_word(shared, address) >> CODE_BITS & ~WALK_TRAITS) == address)
        *recent_word(shared, address) = 0;
}

static void forget(struct shared *shared, uintptr_t address)
{
    forget_as_recent(shared, address);
    /* Whoever is copying it will find its slot held, and free that. */
    while (address_take(shared_codes(shared), address | PENDING) != NO_SLOT)
        continue;
    /* Two threads that met it at the same time will each have given it a slot. */
    for (int32_t slot; (slot = address_take(shared_codes(shared), address)) != NO_SLOT;) {
        shared->codes_lost++;
        shared_push_slot(shared, (struct slot_event){.type = EVENT_CODE_GONE, .slot = slot});
        address_set(shared_codes(shared), slot, ADDRESS_FREE);
    }
}

bool code_registry_is_read_in_place(struct shared *shared, uintptr_t address)
{
    int32_t slot = address_find(shared_codes(shared), address);
    return slot != NO_SLOT && shared->code_traits[slot] & TRAIT_READ_IN_PLACE;
}

int32_t code_registry_begin_free(struct shared *shared, uintptr_t address)
{
    int32_t mark = address_claim(dying_codes(shared), address);
    if (mark != NO_SLOT)
        address_set(dying_codes(shared), mark, address);
    forget(shared, address);
    return mark;
}

void code_registry_end_free(struct shared *shared, int32_t mark)
{
    if (mark != NO_SLOT)
        address_set(dying_codes(shared), mark, ADDRESS_FREE);
}

void code_registry_forget_all(struct shared *shared)
{
    if (!atomic_exchange(&shared->has_codes, false))
        return;
    for (size_t slot = 0; slot < COUNT_OF(shared->codes); slot++) {
        uintptr_t address = shared->codes[slot];
        if (address && address % sizeof(void *) == 0)
            forget(shared, address);
    }
}

static size_t text_room(struct py_reader *reader, uintptr_t text, size_t limit)
{
    size_t length = py_word(reader, text, reader->runtime->at.text_length);
    return length < limit / MAX_UTF8_SIZE ? length * MAX_UTF8_SIZE : limit;
}

static bool send_copy(const struct process *process, struct py_reader *reader, uintptr_t address,
                      int32_t slot)
{
    struct shared *shared = process->shared;
    struct py_code code;
    if (!py_code_read(reader, address, &code))
        return false;
    const uintptr_t texts[] = {[PART_FILE] = code.file, [PART_NAME] = code.name};
    struct py_extent parts[PART_COUNT] = {
        [PART_FILE] = {.size = text_room(reader, code.file, PATH_MAX)},
        [PART_NAME] = {.size = text_room(reader, code.name, MAX_NAME_SIZE)},
        [PART_LINES] = code.lines,
        [PART_BYTECODE] = code.bytecode,
        [PART_HANDLERS] = code.handlers,
    };
    if ((code.lines.size | code.bytecode.size | code.handlers.size) > UINT32_MAX)
        return false;
    bool in_place = code.lines.size + code.bytecode.size + code.handlers.size > MAX_COPIED_TABLES;
    size_t room = 0;
    for (size_t part = 0; part < PART_COUNT; room += parts[part++].size)
        if (in_place && part >= COUNT_OF(texts))
            parts[part].size = 0;
    struct code_event *event = shared_reserve(process, sizeof *event + room);
    if (!event)
        return false;
    *event = (struct code_event){
        .type = EVENT_CODE, .slot = slot, .code = code, .address = in_place ? address : 0};
    py_names_read(reader, &code, &event->names);
    bool whole = true;
    uint8_t *out = event->parts;
    for (size_t part = 0; part < PART_COUNT; out += event->sizes[part++]) {
        if (part < COUNT_OF(texts))
            event->sizes[part] = py_text(reader, texts[part], out, parts[part].size);
        else if (!parts[part].size ||
                 reader->read(reader, parts[part].address, out, parts[part].size))
            event->sizes[part] = parts[part].size;
        else
            whole = false;
    }
    struct span file = {event->parts, event->sizes[PART_FILE]};
    struct label_site site = label_site_find(
        reader, address, file, (struct span){file.data + file.size, event->sizes[PART_NAME]});
    if (site.rule)
        shared->label_sites[slot] = site;
    shared->code_traits[slot] = (site.rule ? TRAIT_NAMES_LABEL : 0) |
                                (code.flags & CODE_FLAG_COROUTINE ? TRAIT_COROUTINE : 0) |
                                (code.flags & CODE_FLAGS_RESUMABLE ? TRAIT_RESUMABLE : 0) |
                                (in_place ? TRAIT_READ_IN_PLACE : 0);
    ring_commit(event);
    return whole;
}

/* Another thread's code can be freed at any moment. A destructor that starts once the slot is
 * pending takes it; one that started before is among the dying; and after one that has ended, a
 * fresh read finds no live object. */
static SLOW_PATH int32_t add(const struct process *process, struct py_reader *reader,
                             uintptr_t address)
{
    struct shared *shared = process->shared;
    if (address % sizeof(void *) || !py_is(reader, address, TYPE_CODE))
        return NO_SLOT;
    int32_t slot = address_claim(shared_codes(shared), address);
    if (slot == NO_SLOT) {
        shared->codes_refused = true;
        return NO_SLOT;
    }
    shared->has_codes = true;
    uintptr_t pending = address | PENDING;
    address_set(shared_codes(shared), slot, pending);
    if (address_find(dying_codes(shared), address) == NO_SLOT) {
        if (reader->refresh)
            reader->refresh(reader);
        if (send_copy(process, reader, address, slot) &&
            atomic_compare_exchange_strong(&shared->codes[slot], &pending, address))
            return slot;
    }
    address_set(shared_codes(shared), slot, ADDRESS_FREE);
    return NO_SLOT;
}

static SLOW_PATH struct known_code look_up(const struct process *process, struct py_reader *reader,
                                           uintptr_t address)
{
    struct shared *shared = process->shared;
    int32_t found =
        address % sizeof(void *) ? NO_SLOT : address_find(shared_codes(shared), address);
    int32_t slot = found != NO_SLOT ? found : add(process, reader, address);
    uintptr_t traits = slot != NO_SLOT ? shared->code_traits[slot] : 0;
    /* What a reader with a cache saw may have been freed, and a stale word would outlast it. */
    if (found != NO_SLOT && !reader->refresh)
        keep_as_recent(shared, address, slot, traits);
    return known(slot, traits);
}

struct label_site code_registry_label_site(struct shared *shared, struct known_code code)
{
    return code.names_label ? shared->label_sites[code.slot] : (struct label_site){0};
}

bool code_registry_is_resumable(struct shared *shared, int32_t slot)
{
    return shared->code_traits[slot] & TRAIT_RESUMABLE;
}

bool code_registry_retire(struct shared *shared, int32_t slot)
{
    uintptr_t address = shared->codes[slot];
    if (address % sizeof(void *) ||
        !atomic_compare_exchange_strong(&shared->codes[slot], &address, ADDRESS_ABANDONED))
        return false;
    forget_as_recent(shared, address);
    shared->codes_lost++;
    return true;
}

bool code_registry_holds(struct shared *shared, int32_t slot, uintptr_t address)
{
    return (shared->codes[slot] & ~PENDING) == address;
}

struct known_code code_registry_find(const struct process *process, struct py_reader *reader,
                                     uintptr_t address)
{
    struct shared *shared = process->shared;
    uint64_t word = atomic_load_explicit(recent_word(shared, address), memory_order_acquire);
    uintptr_t marked = word >> CODE_BITS;
    if (LIKELY(word && (marked & ~WALK_TRAITS) == address))
        return known((int32_t)(word % (1 << CODE_BITS)), marked);
    return look_up(process, reader, address);
}
