#include "python/call_sites.h"

/* A block that only a later jump leads to needs another pass; compilers nest few of those. */
#define MAX_PASSES 4

struct analysis {
    const struct py_bytecode *code;
    struct py_code_part *part;
    size_t length;
    struct py_call_site *sites;
    size_t count, capacity;
    bool again;
};

static bool reach(struct analysis *analysis, int64_t instruction, int64_t depth)
{
    const struct py_code_part *part = analysis->part;
    if (instruction < 0 || depth < 0 || depth > INT16_MAX)
        return false;
    if ((size_t)instruction >= analysis->length) {
        if (part->leave)
            part->leave(part->context, part->first + instruction, (int16_t)depth);
        return false;
    }
    if (analysis->code->depths[instruction] != DEPTH_UNREACHED)
        return false;
    analysis->code->depths[instruction] = (int16_t)depth;
    return true;
}

static uint32_t handler_number(struct span *table)
{
    uint32_t value = 0;
    for (bool more = true; more && table->size; table->data++, table->size--) {
        value = value << 6 | (*table->data & 63);
        more = *table->data & 64;
    }
    return value;
}

/* Each entry: start, length, target, and the depth with a bit for a saved position. */
bool py_next_handler(struct span *table, struct py_handler *handler)
{
    if (!table->size)
        return false;
    handler->start = handler_number(table);
    handler->length = handler_number(table);
    handler->target = handler_number(table);
    uint32_t stored = handler_number(table), depth = (stored >> 1) + (stored & 1) + 1;
    handler->saves_position = stored & 1;
    handler->depth = (int16_t)(depth <= INT16_MAX ? (int)depth : DEPTH_UNREACHED);
    return true;
}

static int64_t effect_of(const struct py_opcode *opcode, uint32_t argument)
{
    if (opcode->role == OPCODE_UNPACK_AROUND)
        return (argument & 0xff) + (argument >> 8);
    return opcode->effect + (int64_t)opcode->per_argument * argument +
           (int64_t)opcode->per_flag * __builtin_popcount(argument & opcode->flags);
}

static int64_t jump_target(const struct analysis *analysis, enum py_jump jump, int64_t next,
                           uint32_t argument)
{
    int64_t distance = analysis->code->layout->minor == 9 ? argument / 2 : argument;
    return jump == JUMP_ABSOLUTE ? distance - (int64_t)analysis->part->first
                                 : next + (jump == JUMP_FORWARD ? distance : -distance);
}

static void step(struct analysis *analysis, size_t at, const struct py_opcode *opcode,
                 uint32_t argument)
{
    int64_t next = (int64_t)at + 1 + opcode->caches;
    int64_t depth = analysis->code->depths[at] + effect_of(opcode, argument);
    if (opcode->role != OPCODE_LAST)
        reach(analysis, next, depth);
    if (opcode->jump) {
        int64_t target = jump_target(analysis, opcode->jump, next, argument);
        analysis->again |= reach(analysis, target, depth + opcode->jump_effect) && target < next;
    }
    /* The result takes the callee's slot; after PRECALL, the CALL has one more value to pop. */
    int64_t slot = depth - (opcode->role == OPCODE_PRECALL ? 2 : 1);
    if ((opcode->role == OPCODE_CALL || opcode->role == OPCODE_PRECALL) && slot >= 0) {
        if (analysis->count < analysis->capacity)
            analysis->sites[analysis->count] =
                (struct py_call_site){(uint32_t)(analysis->part->first + at), 1 + opcode->caches,
                                      (uint16_t)slot, false, 0};
        analysis->count++;
    }
}

static void run_pass(struct analysis *analysis)
{
    const struct py_bytecode *code = analysis->code;
    struct py_code_part *part = analysis->part;
    uint32_t prefix = part->entry.prefix;
    size_t at = part->entry.skipped;
    analysis->count = 0;
    analysis->again = false;
    while (at < analysis->length) {
        const struct py_opcode *opcode = &code->layout->opcodes[code->instructions.data[2 * at]];
        uint32_t argument = prefix << 8 | code->instructions.data[2 * at + 1];
        if (opcode->role == OPCODE_UNKNOWN)
            return;
        if (code->depths[at] != DEPTH_UNREACHED)
            step(analysis, at, opcode, argument);
        prefix = opcode->role == OPCODE_PREFIX ? argument : 0;
        at += 1 + opcode->caches;
    }
    part->next = (struct py_code_entry){(uint32_t)(at - analysis->length), prefix};
    part->is_read = true;
}

size_t py_call_sites_in(const struct py_bytecode *code, struct py_code_part *part,
                        struct py_call_site *sites, size_t capacity)
{
    struct analysis analysis = {code, part, code->instructions.size / 2, sites, 0, capacity, true};
    for (int pass = 0; analysis.again && pass < MAX_PASSES; pass++)
        run_pass(&analysis);
    return analysis.count;
}

size_t py_call_sites(const struct py_bytecode *code, struct py_call_site *sites, size_t capacity)
{
    size_t length = code->instructions.size / 2;
    for (size_t at = 0; at < length; at++)
        code->depths[at] = at ? DEPTH_UNREACHED : 0;
    struct span table = code->handlers;
    for (struct py_handler handler; py_next_handler(&table, &handler);)
        if (handler.target < length && code->depths[handler.target] == DEPTH_UNREACHED)
            code->depths[handler.target] = handler.depth;
    return py_call_sites_in(code, &(struct py_code_part){0}, sites, capacity);
}

struct py_call_site *py_call_site_at(struct py_call_site *sites, size_t count, uint32_t instruction)
{
    for (size_t low = 0; low < count;) {
        size_t middle = low + (count - low) / 2;
        if (instruction < sites[middle].start)
            count = middle;
        else if (instruction - sites[middle].start >= sites[middle].length)
            low = middle + 1;
        else
            return &sites[middle];
    }
    return NULL;
}
