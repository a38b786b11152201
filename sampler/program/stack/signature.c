#include "sampler/program/stack/signature.h"

#include "base/hash.h"
#include "python/frame.h"
#include "sampler/shared/shared.h"
#include "sampler/shared/trace.h"

/* No slower than following a pointer. */
static uint64_t mix(uint64_t hash, uint64_t word)
{
    return (hash << 7 | hash >> 57) * UINT64_C(0x9e3779b97f4a7c15) + word;
}

/* From 3.11 a frame points into its code object, so one word says both where and in what. Most lie
 * in one chunk, each after its caller. Returns the first frame that is not in the range. */
static uintptr_t mix_in_place(const struct py_offsets *at, struct range range, uintptr_t frame,
                              uint64_t *hash)
{
    uintptr_t previous = at->frame_previous, instruction = at->frame_instruction;
    uint64_t mixed = *hash;
    if (range.end - range.start < (uintptr_t)at->frame_locals)
        return frame;
    for (uintptr_t end = range.end - at->frame_locals + 1; frame >= range.start && frame < end;) {
        mixed = mix(mixed, *(const uintptr_t *)(frame + instruction));
        end = frame;
        frame = *(const uintptr_t *)(frame + previous) & -sizeof(void *);
    }
    *hash = mixed;
    return frame;
}

uint64_t signature_of_stack(struct own_state *state)
{
    const struct own_reader *own = &state->own;
    const struct py_runtime *runtime = own->reader.runtime;
    if (!state->frame || own->process->region_variable || state->walker != &own->reader)
        return 0;
    uint64_t hash = hash_word(own->process->shared->codes_lost + UINT64_C(1));
    uintptr_t address = state->frame & -sizeof(void *);
    for (int steps = 0; address; steps++) {
        uintptr_t first = address;
        if (runtime->layout->minor >= 11)
            address = mix_in_place(
                &runtime->at, range_holds(own->c_stack, address) ? own->c_stack : own->data_stack,
                address, &hash);
        struct py_frame frame;
        if (steps == 2 * TRACE_MAX_FRAMES ||
            (address == first && !py_frame_read(state->walker, address, &frame)))
            return 0;
        if (address == first) {
            hash = mix(hash, frame.code + ((uint64_t)frame.instruction << 40));
            address = frame.previous & -sizeof(void *);
        }
    }
    return hash_word(hash);
}
