/* The `with` blocks that a frame is inside. Each keeps its manager's __exit__ on the value stack.
 */
#pragma once

#include "dump/inspection.h"

struct with_block {
    uintptr_t manager;
    struct code_line place;
};

#define MAX_WITH_BLOCKS 32

/* Returns how many it found. A block that is still being entered is not one. */
size_t with_blocks_find(struct py_reader *reader, const struct dump_frame *frame,
                        struct with_block blocks[static MAX_WITH_BLOCKS]);

/* What a method is bound to; 0 for any other object. */
uintptr_t with_blocks_self(struct py_reader *reader, uintptr_t method);
