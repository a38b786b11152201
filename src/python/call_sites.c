#include "python/call_sites.h"

#define UNREACHED (-1)
/* A block that only a later jump leads to needs another pass; compilers nest few of those. */
#define MAX_PASSES 4

struct analysis {
    const struct py_bytecode *code;
    size_t length;
    struct py_call_site *sites;
    size_t count, capacity;
    bool again;
};

static bool reach(struct analysis *analysis, int64_t instruction, int64_t depth)
{
    if (instruction < 0 || (size_t)instruction >= analysis->length || depth < 0 ||
        depth > INT16_MAX || analysis->code->depths[instruction] != UNREACHED)
        return false;
    analysis->code->depths[instruction] = (int16_t)depth;
    return true;
}

static uint32_t handler_number(struct span table, size_t *at)
{
    uint32_t value = 0;
    while (*at < table.size) {
        uint8_t byte = table.data[(*at)++];
        value = value << 6 | (byte & 63);
        if (!(byte & 64))
            break;
    }
    return value;
}

/* Each entry: start, length, target, and the depth with a bit for a saved position. */
static void reach_handlers(struct analysis *analysis)
{
    struct span table = analysis->code->handlers;
    for (size_t at = 0; at < table.size;) {
        handler_number(table, &at);
        handler_number(table, &at);
        uint32_t target = handler_number(table, &at);
        uint32_t depth = handler_number(table, &at);
        reach(analysis, target, (depth >> 1) + (depth & 1) + 1);
    }
}

static int64_t effect_of(const struct py_opcode *opcode, uint32_t argument)
{
    if (opcode->role == OPCODE_UNPACK_AROUND)
        return (argument & 0xff) + (argument >> 8);
    return opcode->effect + (int64_t)opcode->per_argument * argument +
           (int64_t)opcode->per_flag * __builtin_popcount(argument & opcode->flags);
}

static int64_t jump_target(int minor, enum py_jump jump, int64_t next, uint32_t argument)
{
    int64_t distance = minor == 9 ? argument / 2 : argument;
    return jump == JUMP_ABSOLUTE ? distance : next + (jump == JUMP_FORWARD ? distance : -distance);
}

static void step(struct analysis *analysis, size_t at, const struct py_opcode *opcode,
                 uint32_t argument)
{
    int64_t next = (int64_t)at + 1 + opcode->caches;
    int64_t depth = analysis->code->depths[at] + effect_of(opcode, argument);
    if (opcode->role != OPCODE_LAST)
        reach(analysis, next, depth);
    if (opcode->jump) {
        int64_t target = jump_target(analysis->code->layout->minor, opcode->jump, next, argument);
        analysis->again |= reach(analysis, target, depth + opcode->jump_effect) && target < next;
    }
    /* The result takes the callee's slot; after PRECALL, the CALL has one more value to pop. */
    int64_t slot = depth - (opcode->role == OPCODE_PRECALL ? 2 : 1);
    if ((opcode->role == OPCODE_CALL || opcode->role == OPCODE_PRECALL) && slot >= 0) {
        if (analysis->count < analysis->capacity)
            analysis->sites[analysis->count] =
                (struct py_call_site){(uint32_t)at, 1 + opcode->caches, (uint16_t)slot, false, 0};
        analysis->count++;
    }
}

static void run_pass(struct analysis *analysis)
{
    const struct py_bytecode *code = analysis->code;
    uint32_t prefix = 0;
    analysis->count = 0;
    analysis->again = false;
    for (size_t at = 0; at < analysis->length;) {
        const struct py_opcode *opcode = &code->layout->opcodes[code->instructions.data[2 * at]];
        uint32_t argument = prefix << 8 | code->instructions.data[2 * at + 1];
        if (opcode->role == OPCODE_UNKNOWN)
            return;
        if (code->depths[at] != UNREACHED)
            step(analysis, at, opcode, argument);
        prefix = opcode->role == OPCODE_PREFIX ? argument : 0;
        at += 1 + opcode->caches;
    }
}

size_t py_call_sites(const struct py_bytecode *code, struct py_call_site *sites, size_t capacity)
{
    struct analysis analysis = {code, code->instructions.size / 2, sites, 0, capacity, true};
    for (size_t at = 0; at < analysis.length; at++)
        code->depths[at] = UNREACHED;
    reach(&analysis, 0, 0);
    reach_handlers(&analysis);
    for (int pass = 0; analysis.again && pass < MAX_PASSES; pass++)
        run_pass(&analysis);
    return analysis.count;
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
