#include "sampler/program/stack/signature.h"

#include "base/hash.h"
#include "python/frame.h"
#include "sampler/shared/shared.h"
#include "sampler/shared/trace.h"

/* The product, which is the slow part, does not wait for the frame before. */
static uint64_t mix(uint64_t hash, uint64_t word)
{
    return (hash << 7 | hash >> 57) + word * UINT64_C(0x9e3779b97f4a7c15);
}

static uintptr_t word_of(uintptr_t frame, int32_t offset)
{
    uintptr_t word;
    __builtin_memcpy(&word, (const uint8_t *)frame + offset, sizeof word);
    return word;
}

/* Mixes in one frame, and goes on to its caller. From 3.11 a frame points into its code object, so
 * one word says both where and in what. */
static inline bool step(struct py_reader *reader, uintptr_t *address, uint64_t *hash)
{
    const struct py_offsets *at = &reader->runtime->at;
    if (reader->data_stack.size && py_is_in_place(reader, *address, at->frame_locals)) {
        *hash = mix(*hash, word_of(*address, at->frame_instruction));
        *address = word_of(*address, at->frame_previous);
        return true;
    }
    struct py_frame frame;
    if (!py_frame_read(reader, *address, &frame))
        return false;
    *hash =
        mix(*hash, frame.code ? hash_word(frame.code + ((uint64_t)frame.instruction << 40)) : 0);
    *address = frame.previous;
    return true;
}

/* Most frames lie in one chunk, each after its caller, and where they lay the last time. With a
 * guess to go on, the processor need not wait for each pointer. Returns the first frame that is not
 * in the chunk. */
static uintptr_t mix_chunk(const struct py_reader *reader, _Atomic uintptr_t *guesses,
                           uintptr_t frame, uint64_t *hash)
{
    const struct py_offsets *at = &reader->runtime->at;
    if (!py_extent_covers(reader->data_stack, frame, at->frame_locals))
        return frame;
    int32_t instruction = at->frame_instruction, previous = at->frame_previous;
    uintptr_t start = reader->data_stack.address;
    uint64_t mixed = *hash;
#pragma GCC unroll 4
    for (int i = 0; i < FRAME_GUESSES; i++) {
        mixed = mix(mixed, word_of(frame, instruction));
        uintptr_t callee = frame, caller = word_of(frame, previous);
        frame = atomic_load_explicit(&guesses[i], memory_order_relaxed);
        uintptr_t miss = frame ^ caller;
        /* Or the compiler would know the two to be equal, and go on with `caller`. */
        __asm__("" : "+r"(miss));
        if (!LIKELY(!miss))
            atomic_store_explicit(&guesses[i], frame = caller, memory_order_relaxed);
        if (!LIKELY(frame >= start && frame < callee))
            break;
    }
    *hash = mixed;
    return frame;
}

uint64_t signature_of_site(struct own_state *state, uint64_t hash)
{
    uintptr_t address = state->frame;
    for (int i = 0; i < 2 && address && step(&state->own.reader, &address, &hash); i++)
        continue;
    return hash_word(hash);
}

struct signature signature_of_stack(struct own_state *state)
{
    struct own_reader *own = &state->own;
    struct shared *shared = own->process->shared;
    if (!state->frame || own->process->region_variable || state->walker != &own->reader)
        return (struct signature){0};
    uint64_t hash = hash_word(shared->codes_lost + UINT64_C(1)), place = 0;
    uintptr_t address = state->frame;
    for (int steps = 0; address; steps++) {
        address = mix_chunk(&own->reader, shared->frame_guesses, address, &hash);
        place = mix(place, address);
        if (steps == 2 * TRACE_MAX_FRAMES || (address && !step(&own->reader, &address, &hash)))
            return (struct signature){0};
    }
    return (struct signature){hash_word(hash), place};
}
