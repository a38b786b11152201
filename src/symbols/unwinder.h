/* From one frame's registers to its caller's, by libunwind, over a copy of the stack. */
#pragma once

#include "symbols/module_map.h"

struct unwinder;

struct frame_state {
    uint64_t registers[REGISTER_COUNT];
    /* The copy, and the address that it was taken from. */
    struct span stack;
    uint64_t stack_start;
};

struct unwinder *unwinder_new(struct images *images);
void unwinder_free(struct unwinder *unwinder);

/* `at` is where the frame is executing. False, rather than a guess, when the file has no unwind
 * information there or the copy does not reach far enough. */
bool unwinder_step(struct unwinder *unwinder, const struct location *at, struct frame_state *state);
