#include "python/large_code.h"

/* No entry of a line table or an exception table is longer. */
#define MAX_ENTRY_SIZE 32
/* A jump or two are pending for each level of nesting. */
#define MAX_ARRIVALS 16

struct piece {
    uint32_t offset;
    struct py_line_cursor cursor;
};

struct window {
    struct py_code_entry entry;
    /* The part of the exception table that has all of its handlers. */
    uint32_t handlers_start, handlers_end;
    /* Where earlier windows lead into it, and with how deep a stack. */
    uint32_t arrival_count;
    struct {
        uint16_t instruction;
        int16_t depth;
    } arrivals[MAX_ARRIVALS];
};

struct py_large_code {
    struct py_code code;
    /* Each is known once the one before it has been read. */
    uint32_t pieces_known, windows_known;
    /* Followed by the windows. */
    struct piece pieces[];
};

static size_t piece_count(const struct py_code *code)
{
    return code->lines.size / (LARGE_PIECE - MAX_ENTRY_SIZE) + 2;
}

static size_t window_count(const struct py_code *code)
{
    return code->bytecode.size / 2 / LARGE_WINDOW + 1;
}

static struct window *windows_of(struct py_large_code *large)
{
    return (struct window *)(large->pieces + piece_count(&large->code));
}

size_t py_large_code_size(const struct py_code *code)
{
    return sizeof(struct py_large_code) + piece_count(code) * sizeof(struct piece) +
           window_count(code) * sizeof(struct window);
}

void py_large_code_open(struct py_large_code *large, const struct py_code *code)
{
    memset(large, 0, py_large_code_size(code));
    large->code = *code;
    large->pieces[0].cursor.line = (uint32_t)code->first_line;
    large->pieces_known = 1;
}

/* Whole entries from `offset` on; none if they cannot be read. From 3.11, an entry of either table
 * starts with the top bit set. */
static struct span read_entries(struct py_reader *reader, struct py_extent table, size_t offset,
                                uint8_t *bytes)
{
    size_t left = table.size - offset, size = left < LARGE_PIECE ? left : LARGE_PIECE;
    if (!reader->read(reader, table.address + offset, bytes, size))
        return (struct span){bytes, 0};
    if (size < left && reader->runtime->layout->minor >= 11)
        for (size--; size > LARGE_PIECE - MAX_ENTRY_SIZE && !(bytes[size] & 0x80);)
            size--;
    return (struct span){bytes, size};
}

void py_large_code_start(const struct py_code *code, struct py_reader *reader,
                         struct py_large_scratch *scratch, struct span *lines,
                         struct span *instructions)
{
    *lines = read_entries(reader, code->lines, 0, (uint8_t *)scratch->depths);
    struct py_line_cursor cursor = {0};
    py_line_runs_from(reader->runtime->layout->minor, *lines, &cursor, NULL, 0);
    size_t size =
        (size_t)2 * (cursor.instruction < LARGE_WINDOW ? cursor.instruction : LARGE_WINDOW);
    bool readable = size <= code->bytecode.size &&
                    reader->read(reader, code->bytecode.address, scratch->bytes, size);
    *instructions = (struct span){scratch->bytes, readable ? size : 0};
}

int32_t py_large_code_line(struct py_large_code *large, struct py_reader *reader,
                           struct py_large_scratch *scratch, int32_t instruction)
{
    const struct py_code *code = &large->code;
    uint32_t wanted = instruction < 0 ? 0 : (uint32_t)instruction;
    size_t at = 0;
    for (size_t end = large->pieces_known; end - at > 1;) {
        size_t middle = at + (end - at) / 2;
        *(large->pieces[middle].cursor.instruction <= wanted ? &at : &end) = middle;
    }
    for (;; at++) {
        struct piece next = large->pieces[at];
        struct span entries = read_entries(reader, code->lines, next.offset, scratch->bytes);
        if (!entries.size && (code->lines.size || !code->lines.address))
            return 0;
        size_t count = py_line_runs_from(reader->runtime->layout->minor, entries, &next.cursor,
                                         scratch->runs, COUNT_OF(scratch->runs));
        next.offset += entries.size;
        bool is_last = next.offset == code->lines.size;
        if (!is_last && at + 1 == large->pieces_known)
            large->pieces[large->pieces_known++] = next;
        if (is_last || next.cursor.instruction > wanted)
            return scratch
                ->runs[py_line_run_charged(scratch->runs, count, instruction, code->body_start,
                                           code->first_line)]
                .line;
    }
}

/* Notes each handler from `offset` to `end` in its window or, given `depths`, starts the paths of
 * those in window `wanted`. */
static bool visit_handlers(struct py_large_code *large, struct py_reader *reader, uint8_t *bytes,
                           size_t offset, size_t end, size_t wanted, int16_t *depths)
{
    struct py_extent table = {large->code.handlers.address, end};
    while (offset < end) {
        struct span entries = read_entries(reader, table, offset, bytes);
        if (!entries.size)
            return false;
        size_t after = offset + entries.size;
        for (struct py_handler handler; py_next_handler(&entries, &handler);
             offset = after - entries.size) {
            size_t index = handler.target / LARGE_WINDOW;
            if (depths && index == wanted) {
                depths[handler.target % LARGE_WINDOW] = handler.depth;
            } else if (!depths && index < window_count(&large->code)) {
                struct window *window = &windows_of(large)[index];
                if (!window->handlers_end)
                    window->handlers_start = offset;
                window->handlers_end = after - entries.size;
            }
        }
    }
    return true;
}

static void note_arrival(void *context, size_t instruction, int16_t depth)
{
    struct py_large_code *large = context;
    if (instruction / LARGE_WINDOW >= window_count(&large->code))
        return;
    struct window *window = &windows_of(large)[instruction / LARGE_WINDOW];
    for (uint32_t i = 0; i < window->arrival_count; i++)
        if (window->arrivals[i].instruction == instruction % LARGE_WINDOW)
            return;
    if (window->arrival_count == MAX_ARRIVALS)
        return;
    window->arrivals[window->arrival_count].instruction = instruction % LARGE_WINDOW;
    window->arrivals[window->arrival_count++].depth = depth;
}

/* Finds the calls of a known window, and so makes the next one known. Returns how many. */
static size_t analyse(struct py_large_code *large, struct py_reader *reader,
                      struct py_large_scratch *scratch, size_t index)
{
    struct window *window = &windows_of(large)[index];
    for (size_t i = 0; i < LARGE_WINDOW; i++)
        scratch->depths[i] = DEPTH_UNREACHED;
    for (uint32_t i = 0; i < window->arrival_count; i++)
        scratch->depths[window->arrivals[i].instruction] = window->arrivals[i].depth;
    size_t first = index * LARGE_WINDOW, size = large->code.bytecode.size - 2 * first;
    size = size < sizeof scratch->bytes ? size : sizeof scratch->bytes;
    if (!visit_handlers(large, reader, scratch->bytes, window->handlers_start, window->handlers_end,
                        index, scratch->depths) ||
        !reader->read(reader, large->code.bytecode.address + 2 * first, scratch->bytes, size))
        return 0;
    struct py_bytecode code = {.layout = reader->runtime->layout,
                               .instructions = {scratch->bytes, size},
                               .depths = scratch->depths};
    struct py_code_part part = {
        .first = first, .entry = window->entry, .leave = note_arrival, .context = large};
    size_t count = py_call_sites_in(&code, &part, scratch->sites, COUNT_OF(scratch->sites));
    if (part.is_read && index + 1 == large->windows_known &&
        index + 1 < window_count(&large->code)) {
        window[1].entry = part.next;
        large->windows_known++;
    }
    return count;
}

struct py_call_site *py_large_code_call_site(struct py_large_code *large, struct py_reader *reader,
                                             struct py_large_scratch *scratch, uint32_t instruction)
{
    if (instruction >= large->code.bytecode.size / 2)
        return NULL;
    if (!large->windows_known) {
        if (!visit_handlers(large, reader, scratch->bytes, 0, large->code.handlers.size, 0, NULL))
            return NULL;
        note_arrival(large, 0, 0);
        large->windows_known = 1;
    }
    size_t index = instruction / LARGE_WINDOW;
    for (uint32_t known; (known = large->windows_known) <= index;) {
        analyse(large, reader, scratch, known - 1);
        if (large->windows_known == known)
            return NULL;
    }
    /* The caches of a call can reach into the next window. */
    index -= instruction % LARGE_WINDOW < windows_of(large)[index].entry.skipped;
    return py_call_site_at(scratch->sites, analyse(large, reader, scratch, index), instruction);
}
