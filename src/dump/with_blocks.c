#include "dump/with_blocks.h"

#include <stdlib.h>

#include "dump/codes.h"
#include "dump/values.h"
#include "python/call_sites.h"

#define WORD ((int32_t)sizeof(uintptr_t))
#define MAX_NESTING 128

/* Before 3.11: a frame's count of blocks, and the blocks, lie this far after its instruction. */
#define BLOCK_COUNT_OFFSET 8
#define BLOCKS_OFFSET 16
#define MAX_BLOCKS 20
#define OPCODE_SETUP_WITH 143

struct old_block {
    int32_t type, handler, level;
};

uintptr_t with_blocks_self(struct py_reader *reader, uintptr_t method)
{
    bool is_bound = py_is(reader, method, TYPE_METHOD) ||
                    values_is_a(reader, method, "builtin_function_or_method");
    return is_bound ? py_word(reader, method, inspection_fields(reader) + WORD) : 0;
}

/* `depth` counts the values that the block's handler keeps. From 3.14 the last of them is the
 * manager itself, if __exit__ could be left unbound. */
static uintptr_t manager_below(struct py_reader *reader, const struct dump_frame *frame,
                               int32_t depth)
{
    struct py_extent values = py_frame_values(reader, frame->address, frame->code->address);
    if (depth < 1 || (size_t)depth * WORD > values.size)
        return 0;
    uintptr_t last = py_untag(py_word(reader, values.address, (depth - 1) * WORD));
    if (reader->runtime->layout->minor < 14)
        return with_blocks_self(reader, last);
    return last || depth < 2
               ? last
               : with_blocks_self(reader,
                                  py_untag(py_word(reader, values.address, (depth - 2) * WORD)));
}

/* The SETUP_WITH that leads to a handler, or -1. 3.9 counts in bytes. */
static int32_t find_setup(const struct py_layout *layout, struct span bytecode, int32_t handler)
{
    int32_t unit = layout->minor == 9 ? 2 : 1;
    uint32_t prefix = 0;
    for (int32_t at = 0; (size_t)at < bytecode.size / 2; at++) {
        const uint8_t *instruction = bytecode.data + (size_t)at * 2;
        uint32_t argument = prefix << 8 | instruction[1];
        if (*instruction == OPCODE_SETUP_WITH && (int64_t)(at + 1) * unit + argument == handler)
            return at;
        prefix = layout->opcodes[*instruction].role == OPCODE_PREFIX ? argument : 0;
    }
    return -1;
}

static size_t find_on_block_stack(struct py_reader *reader, const struct dump_frame *frame,
                                  struct with_block *blocks)
{
    uintptr_t instruction = frame->address + reader->runtime->at.frame_instruction;
    size_t open = (uint32_t)py_int(reader, instruction, BLOCK_COUNT_OFFSET), count = 0;
    struct old_block stack[MAX_BLOCKS];
    if (!open || open > MAX_BLOCKS ||
        !reader->read(reader, instruction + BLOCKS_OFFSET, stack, open * sizeof *stack))
        return 0;
    struct span bytecode = codes_copy(reader, frame->code->header.bytecode);
    for (size_t i = open; i-- > 0;) {
        int32_t setup = find_setup(reader->runtime->layout, bytecode, stack[i].handler);
        if (setup >= 0)
            blocks[count++] = (struct with_block){manager_below(reader, frame, stack[i].level),
                                                  codes_line(frame->code, setup)};
    }
    free((void *)bytecode.data);
    return count;
}

static bool find_handler(struct span table, uint32_t instruction, struct py_handler *handler)
{
    while (py_next_handler(&table, handler))
        if (instruction - handler->start < handler->length)
            return true;
    return false;
}

/* A handler is itself covered by one that cleans up after it, which keeps more values than the
 * frame has now, and then by those further out. Only that of a `with` block has a manager on top of
 * its values; it starts on the block's line. */
static size_t find_in_exception_table(struct py_reader *reader, const struct dump_frame *frame,
                                      struct with_block *blocks)
{
    struct span table = codes_copy(reader, frame->code->header.handlers);
    struct py_handler handler = {.target = (uint32_t)frame->instruction};
    size_t count = 0;
    int32_t live = INT32_MAX;
    for (int nesting = 0; nesting < MAX_NESTING && count < MAX_WITH_BLOCKS &&
                          find_handler(table, handler.target, &handler);
         nesting++) {
        int32_t kept = handler.depth - handler.saves_position - 1;
        if (kept > live)
            continue;
        live = kept;
        uintptr_t manager = handler.saves_position ? manager_below(reader, frame, kept) : 0;
        if (manager)
            blocks[count++] =
                (struct with_block){manager, codes_line(frame->code, (int32_t)handler.target + 1)};
    }
    free((void *)table.data);
    return count;
}

size_t with_blocks_find(struct py_reader *reader, const struct dump_frame *frame,
                        struct with_block blocks[static MAX_WITH_BLOCKS])
{
    if (!frame->code || frame->instruction < 0)
        return 0;
    return reader->runtime->layout->minor < 11 ? find_on_block_stack(reader, frame, blocks)
                                               : find_in_exception_table(reader, frame, blocks);
}
