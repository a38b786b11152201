#include "sampler/program/stack/signature.h"

#include "base/hash.h"
#include "python/frame.h"
#include "sampler/shared/shared.h"
#include "sampler/shared/trace.h"

static bool holds_frame(struct range range, uintptr_t address, size_t size)
{
    return range_holds(range, address) && size <= range.end - address;
}

/* From 3.11 a frame points into its code object, so one word says both where and in what. */
static bool read_in_place(const struct own_reader *own, uintptr_t address, struct py_frame *frame)
{
    const struct py_runtime *runtime = own->reader.runtime;
    size_t size = runtime->at.frame_locals;
    if (runtime->layout->minor < 11 || address % sizeof(void *) ||
        !(holds_frame(own->data_stack, address, size) || holds_frame(own->c_stack, address, size)))
        return false;
    frame->previous = *(const uintptr_t *)(address + runtime->at.frame_previous);
    frame->code = *(const uintptr_t *)(address + runtime->at.frame_instruction);
    frame->instruction = 0;
    return true;
}

uint64_t signature_of_stack(struct own_state *state)
{
    const struct process *process = state->own.process;
    if (!state->frame || process->region_variable || state->walker != &state->own.reader)
        return 0;
    uint64_t hash = hash_word(process->shared->codes_lost + UINT64_C(1));
    struct py_frame frame = {.previous = state->frame};
    for (int depth = 0; frame.previous; depth++) {
        uintptr_t address = frame.previous;
        if (depth == 2 * TRACE_MAX_FRAMES || !(read_in_place(&state->own, address, &frame) ||
                                               py_frame_read(state->walker, address, &frame)))
            return 0;
        hash = hash_word(hash + frame.code + ((uint64_t)frame.instruction << 40));
    }
    return hash;
}
