#include "python/line_table.h"

enum location_form {
    FORM_ONE_LINE = 10,
    FORM_NO_COLUMNS = 13,
    FORM_LONG = 14,
    FORM_NONE = 15,
};

#define NO_LINE_3_10 (-128)
#define MAX_RESUME_LENGTH 2

struct decoder {
    struct py_line_run *runs;
    size_t count, capacity;
    struct py_line_cursor at;
    py_position_visitor *visit;
    void *context;
    struct py_position position;
};

static void cover(struct decoder *decoder, uint32_t instructions, bool has_line)
{
    bool first = decoder->count == 0;
    if (instructions && has_line && (first || decoder->at.line != decoder->at.last_line)) {
        if (decoder->count < decoder->capacity)
            decoder->runs[decoder->count] = (struct py_line_run){
                first ? 0 : decoder->at.instruction, (int32_t)decoder->at.line};
        decoder->count++;
        decoder->at.last_line = decoder->at.line;
    }
    decoder->at.instruction += instructions;
    if (!decoder->visit || !instructions)
        return;
    decoder->position.end = decoder->at.instruction;
    decoder->position.line = has_line ? decoder->at.line : 0;
    decoder->visit(decoder->context, &decoder->position);
}

/* Pairs of a byte count and the step to the line that follows those bytes. */
static void decode_3_9(struct decoder *decoder, struct span table)
{
    for (size_t i = 0; i + 1 < table.size; i += 2) {
        uint32_t bytes = decoder->at.odd_byte + table.data[i];
        cover(decoder, bytes / 2, true);
        decoder->at.odd_byte = bytes % 2;
        decoder->at.line += (uint32_t)(int8_t)table.data[i + 1];
    }
}

/* Pairs of a byte count and the step to the line of those bytes. */
static void decode_3_10(struct decoder *decoder, struct span table)
{
    for (size_t i = 0; i + 1 < table.size; i += 2) {
        int8_t step = (int8_t)table.data[i + 1];
        if (step != NO_LINE_3_10)
            decoder->at.line += (uint32_t)step;
        cover(decoder, table.data[i] / 2, step != NO_LINE_3_10);
    }
}

static uint32_t next_byte(struct span table, size_t *at)
{
    return *at < table.size ? table.data[(*at)++] : 0;
}

static uint32_t next_varint(struct span table, size_t *at)
{
    uint32_t value = 0, byte = 64;
    for (unsigned shift = 0; byte & 64 && shift < 32; shift += 6) {
        byte = next_byte(table, at);
        value |= (byte & 63) << shift;
    }
    return value;
}

static uint32_t signed_varint(struct span table, size_t at)
{
    uint32_t value = next_varint(table, &at);
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* Of the entry whose first byte is before `at`. */
static struct py_position columns_of(struct span table, size_t at, unsigned form)
{
    struct py_position position = {0};
    if (form < FORM_ONE_LINE) {
        uint32_t byte = next_byte(table, &at);
        position.column = form * 8 + (byte >> 4 & 7);
        position.end_column = position.column + (byte & 15);
    } else if (form < FORM_NO_COLUMNS) {
        position.column = next_byte(table, &at);
        position.end_column = next_byte(table, &at);
    } else if (form == FORM_LONG) {
        next_varint(table, &at);
        uint32_t more_lines = next_varint(table, &at);
        position.column = next_varint(table, &at) - 1;
        position.end_column = more_lines ? 0 : next_varint(table, &at) - 1;
    }
    /* In the long form -1 stands for none. */
    return position.column < position.end_column && position.end_column != UINT32_MAX
               ? position
               : (struct py_position){0};
}

/* Entries of varying length; only the first byte of each has its top bit set. */
static void decode_locations(struct decoder *decoder, struct span table)
{
    for (size_t i = 0; i < table.size; i++) {
        if (!(table.data[i] & 0x80))
            continue;
        unsigned form = table.data[i] >> 3 & 15;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            decoder->at.line += signed_varint(table, i + 1);
        else if (form >= FORM_ONE_LINE && form < FORM_NO_COLUMNS)
            decoder->at.line += form - FORM_ONE_LINE;
        if (decoder->visit)
            decoder->position = columns_of(table, i + 1, form);
        /* A module's first instruction is on line 0, which no file has. */
        cover(decoder, (table.data[i] & 7) + 1, form != FORM_NONE && decoder->at.line != 0);
    }
}

static void decode(struct decoder *decoder, int minor, struct span table)
{
    if (minor == 9)
        decode_3_9(decoder, table);
    else if (minor == 10)
        decode_3_10(decoder, table);
    else
        decode_locations(decoder, table);
}

void py_visit_positions(int minor, struct span table, int32_t first_line,
                        py_position_visitor *visit, void *context)
{
    struct decoder decoder = {.at.line = (uint32_t)first_line, .visit = visit, .context = context};
    decode(&decoder, minor, table);
    if (minor == 9)
        cover(&decoder, UINT32_MAX - decoder.at.instruction, true);
}

size_t py_line_runs_from(int minor, struct span entries, struct py_line_cursor *cursor,
                         struct py_line_run *runs, size_t capacity)
{
    struct decoder decoder = {.runs = runs, .capacity = capacity, .at = *cursor};
    if (cursor->last_line && decoder.count++ < capacity)
        runs[0] = (struct py_line_run){0, (int32_t)cursor->last_line};
    decode(&decoder, minor, entries);
    if (decoder.count == 0 && minor != 9 && capacity)
        runs[0] = (struct py_line_run){0, (int32_t)cursor->line};
    *cursor = decoder.at;
    /* In 3.9 the last line has no entry. */
    if (minor == 9)
        cover(&decoder, 1, true);
    return decoder.count ? decoder.count : 1;
}

size_t py_line_runs(int minor, struct span table, int32_t first_line, struct py_line_run *runs,
                    size_t capacity)
{
    struct py_line_cursor cursor = {.line = (uint32_t)first_line};
    return py_line_runs_from(minor, table, &cursor, runs, capacity);
}

size_t py_line_run_at(const struct py_line_run *runs, size_t count, uint32_t instruction)
{
    size_t low = 0;
    while (count - low > 1) {
        size_t middle = low + (count - low) / 2;
        if (runs[middle].start <= instruction)
            low = middle;
        else
            count = middle;
    }
    return low;
}

size_t py_line_run_charged(const struct py_line_run *runs, size_t count, int32_t instruction,
                           int32_t body_start, int32_t first_line)
{
    uint32_t at = instruction < 0 ? 0 : (uint32_t)instruction;
    size_t run = py_line_run_at(runs, count, at);
    return run + (instruction == body_start && runs[run].line == first_line && run + 1 < count &&
                  runs[run + 1].start - at <= MAX_RESUME_LENGTH);
}
