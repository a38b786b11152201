#include "sampler/stack/code_registry.h"

#include "python/frame.h"
#include "sampler/shared/shared.h"

#define MAX_NAME_SIZE 512
#define MAX_TABLE_SIZE ((size_t)256 << 10)
#define MAX_UTF8_SIZE 4

/* The table spreads a stack's code over as many pages as it has frames, each of them cold. So code
 * that was found lately is also kept in a few pages, a word each: its address, with the lowest bit
 * set for a coroutine, and its slot. */
static _Atomic uint64_t *recent_word(uintptr_t address)
{
    return &agent.shared->recent_codes[address_hash(address) >> (64 - RECENT_CODE_BITS)];
}

static void keep_as_recent(uintptr_t address, struct known_code code)
{
    if (address >> (64 - CODE_BITS))
        return;
    *recent_word(address) = (uint64_t)(address | code.is_coroutine) << CODE_BITS | code.slot;
    /* It may have been forgotten meanwhile. */
    if (agent.shared->codes[code.slot] != address)
        *recent_word(address) = 0;
}

static void forget(uintptr_t address)
{
    /* Two threads that met it at the same time will each have given it a slot. */
    for (int32_t slot; (slot = address_take(shared_codes(), address)) != NO_SLOT;) {
        *recent_word(address) = 0;
        shared_push_slot(EVENT_CODE_GONE, slot);
        address_set(shared_codes(), slot, ADDRESS_FREE);
    }
}

static void free_code(void *code)
{
    if (agent.active) {
        agent.shared->codes_freed++;
        forget((uintptr_t)code);
    }
    agent.interpreter.free_code(code);
}

void code_registry_watch_frees(void)
{
    const struct py_runtime *runtime = &agent.interpreter.runtime;
    void (**destructor)(void *) = (void *)(runtime->types[TYPE_CODE] + runtime->at.type_dealloc);
    agent.interpreter.free_code = *destructor;
    *destructor = free_code;
}

static size_t text_room(struct py_reader *reader, uintptr_t text, size_t limit)
{
    size_t length = py_word(reader, text, reader->runtime->at.text_length);
    return length < limit / MAX_UTF8_SIZE ? length * MAX_UTF8_SIZE : limit;
}

static bool send_copy(struct py_reader *reader, const struct py_code *code, int32_t slot)
{
    const uintptr_t texts[] = {[PART_FILE] = code->file, [PART_NAME] = code->name};
    struct py_extent parts[PART_COUNT] = {
        [PART_FILE] = {.size = text_room(reader, code->file, PATH_MAX)},
        [PART_NAME] = {.size = text_room(reader, code->name, MAX_NAME_SIZE)},
        [PART_LINES] = code->lines,
        [PART_BYTECODE] = code->bytecode,
        [PART_HANDLERS] = code->handlers,
    };
    size_t room = 0;
    for (int part = 0; part < PART_COUNT; part++) {
        if (parts[part].size > MAX_TABLE_SIZE)
            parts[part].size = MAX_TABLE_SIZE;
        room += parts[part].size;
    }
    struct code_event *event = shared_reserve(sizeof *event + room);
    if (!event)
        return false;
    *event = (struct code_event){EVENT_CODE, slot, code->first_line, code->body_start, {0}};
    uint8_t *out = event->parts;
    for (size_t part = 0; part < PART_COUNT; out += event->sizes[part++]) {
        if (part < COUNT_OF(texts))
            event->sizes[part] = py_text(reader, texts[part], out, parts[part].size);
        else if (parts[part].size &&
                 reader->read(reader, parts[part].address, out, parts[part].size))
            event->sizes[part] = parts[part].size;
    }
    ring_commit(event);
    return true;
}

static SLOW_PATH int32_t add(struct py_reader *reader, uintptr_t address)
{
    struct shared *shared = agent.shared;
    unsigned freed_before = shared->codes_freed;
    struct py_code code;
    if (!py_code_read(reader, address, &code))
        return NO_SLOT;
    int32_t slot = address_claim(shared_codes(), address);
    if (slot == NO_SLOT)
        return NO_SLOT;
    shared->is_coroutine[slot] = code.flags & CODE_FLAG_COROUTINE;
    bool sent = send_copy(reader, &code, slot);
    address_set(shared_codes(), slot, sent ? address : ADDRESS_FREE);
    /* It may have been freed just before it had a slot to lose; the copy serves this once. */
    uintptr_t expected = address;
    if (shared->codes_freed != freed_before)
        atomic_compare_exchange_strong(&shared->codes[slot], &expected, ADDRESS_FREE);
    return sent ? slot : NO_SLOT;
}

static SLOW_PATH struct known_code look_up(struct py_reader *reader, uintptr_t address)
{
    int32_t found = address_find(shared_codes(), address);
    struct known_code code = {.slot = found != NO_SLOT ? found : add(reader, address)};
    code.is_coroutine = code.slot != NO_SLOT && agent.shared->is_coroutine[code.slot];
    if (found != NO_SLOT)
        keep_as_recent(address, code);
    return code;
}

struct known_code code_registry_find(struct py_reader *reader, uintptr_t address)
{
    uint64_t word = atomic_load_explicit(recent_word(address), memory_order_acquire);
    uintptr_t marked = word >> CODE_BITS;
    if (LIKELY(word && (marked & ~(uintptr_t)1) == address))
        return (struct known_code){(int32_t)(word % (1 << CODE_BITS)), marked & 1};
    return look_up(reader, address);
}
