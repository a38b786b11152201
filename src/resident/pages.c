#include "resident/pages.h"

#include <assert.h>
#include <string.h>

#include "base/hash.h"
#include "base/number.h"
#include "base/span.h"

/* Neighbours stay together, so that a small process touches little of the index. */
static uint16_t *way_of(struct pages *pages, uint64_t number)
{
    size_t way = (hash_word(number / 64) + number % 64) % COUNT_OF(pages->index);
    while (pages->index[way] && pages->chunks[pages->index[way] - 1].number != number)
        way = (way + 1) % COUNT_OF(pages->index);
    return &pages->index[way];
}

struct chunk *pages_find(struct pages *pages, uint64_t number)
{
    uint16_t place = *way_of(pages, number);
    return place ? &pages->chunks[place - 1] : NULL;
}

struct chunk *pages_add(struct pages *pages, uint64_t number)
{
    uint16_t *way = way_of(pages, number);
    if (*way)
        return &pages->chunks[*way - 1];
    if (pages->count == MAX_CHUNKS) {
        pages->overflowed = true;
        return NULL;
    }
    pages->heat[pages->count] = 0;
    pages->has_unclaimed[pages->count] = false;
    pages->chunks[pages->count] = (struct chunk){.number = number};
    *way = (uint16_t)++pages->count;
    return &pages->chunks[*way - 1];
}

static int64_t owned_bytes(const struct pages *pages, struct cell cell)
{
    return cell.state == CELL_OWNED ? cell.counted * pages->page_size : 0;
}

static void charge(const struct pages *pages, struct cell cell, int64_t bytes)
{
    if (bytes)
        pages->charge(pages->owner, cell.stack, bytes, !cell.in_block);
}

double pages_share_present(struct pages *pages, uint64_t first, int count)
{
    const struct chunk *chunk = NULL;
    int64_t sum = 0;
    for (uint64_t page = first, end = first + count, next; page < end; page = next) {
        next = (uint64_t)number_min((int64_t)(page / CELL_PAGES + 1) * CELL_PAGES, (int64_t)end);
        if (page == first || page % CHUNK_PAGES == 0)
            chunk = pages_find(pages, page / CHUNK_PAGES);
        if (chunk)
            sum += (int64_t)(next - page) * chunk->cells[page % CHUNK_PAGES / CELL_PAGES].present;
    }
    return (double)sum / CELL_PAGES / count;
}

void pages_set_cell(struct pages *pages, struct chunk *chunk, int at, struct cell cell)
{
    struct cell old = chunk->cells[at];
    assert(cell.counted <= cell.present && cell.present <= CELL_PAGES);
    assert(cell.state != CELL_OWNED || cell.stack);
    chunk->cells[at] = cell;
    if (!cell.present && !old.present)
        return;
    pages->present += cell.present - old.present;
    pages->shared += (cell.present - cell.counted) - (old.present - old.counted);
    pages->counted[old.state] -= old.counted;
    pages->counted[cell.state] += cell.counted;
    pages->has_unclaimed[pages_place_of(pages, chunk)] |= cell_is_unclaimed(cell);
    if (cell.stack == old.stack && cell.in_block == old.in_block) {
        charge(pages, cell, owned_bytes(pages, cell) - owned_bytes(pages, old));
    } else {
        charge(pages, old, -owned_bytes(pages, old));
        charge(pages, cell, owned_bytes(pages, cell));
    }
}

void pages_set_library(struct pages *pages, struct chunk *chunk, int present, int counted)
{
    pages->present += present - chunk->library_present;
    pages->library_counted += counted - chunk->library_counted;
    pages->library_shared +=
        (present - counted) - (chunk->library_present - chunk->library_counted);
    chunk->library_present = (uint16_t)present;
    chunk->library_counted = (uint16_t)counted;
}

static bool is_empty(const struct chunk *chunk)
{
    for (const struct cell *cell = chunk->cells; cell < chunk->cells + CHUNK_CELLS; cell++)
        if (cell->present || cell->in_block || cell->state == CELL_HEAP)
            return false;
    return !chunk->library_present;
}

void pages_compact(struct pages *pages)
{
    /* Latest first, since each may lie past the ways of earlier ones. */
    for (size_t place = pages->count; place-- > 0;)
        *way_of(pages, pages->chunks[place].number) = 0;
    uint32_t kept = 0;
    for (size_t place = 0; place < pages->count; place++) {
        if (is_empty(&pages->chunks[place]))
            continue;
        pages->chunks[kept] = pages->chunks[place];
        pages->heat[kept] = pages->heat[place];
        pages->has_unclaimed[kept] = pages->has_unclaimed[place];
        *way_of(pages, pages->chunks[kept].number) = (uint16_t)(kept + 1);
        kept++;
    }
    pages->count = kept;
}

void pages_restate(const struct pages *pages)
{
    for (const struct chunk *chunk = pages->chunks; chunk < pages->chunks + pages->count; chunk++)
        for (int at = 0; at < CHUNK_CELLS; at++)
            charge(pages, chunk->cells[at], owned_bytes(pages, chunk->cells[at]));
}

void pages_each_stack(const struct pages *pages, void (*visit)(void *context, uint32_t stack),
                      void *context)
{
    uint32_t last = 0;
    for (const struct chunk *chunk = pages->chunks; chunk < pages->chunks + pages->count; chunk++)
        for (int at = 0; at < CHUNK_CELLS; at++)
            if (chunk->cells[at].stack && chunk->cells[at].stack != last)
                visit(context, last = chunk->cells[at].stack);
}
