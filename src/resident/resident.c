#include "resident/resident.h"

#include "base/clock.h"
#include "base/number.h"

void resident_open(struct resident *resident, struct resident_options options)
{
    struct page_source source = options.source;
    resident->pages.charge = options.charge;
    resident->pages.owner = resident->claims.owner = source.owner;
    resident->pages.page_size = options.page_size;
    resident->claims.line_of = options.line_of;
    /* The search wants them in order of address. */
    resident->search.source = source;
    if (source.own[0].start > source.own[1].start) {
        resident->search.source.own[0] = source.own[1];
        resident->search.source.own[1] = source.own[0];
    }
    resident->search.rules.inherits = options.is_late;
}

void resident_see_sample(struct resident *resident, struct claim claim)
{
    claims_see_sample(&resident->claims, claim);
    /* One that cannot tell is reason to look for copies, but earns no time for it. */
    if (claim.touch == TOUCH_IN_FAULT || claim.touch == TOUCH_UNKNOWN)
        search_see_fault(&resident->search, claim.time_ns,
                         claim.touch == TOUCH_IN_FAULT ? claim.weight_ns : 0);
}

bool resident_is_changing(const struct resident *resident, int64_t now_ns)
{
    return now_ns < resident->changed_ns + NS_PER_S;
}

void resident_look(struct resident *resident, int64_t now_ns, enum look_kind kind)
{
    struct page_search *search = &resident->search;
    if (resident->changes.count)
        resident->pages.most_present =
            search->source.resident_bytes(search->source.owner) / resident->pages.page_size -
            search->offset;
    changes_apply(&resident->changes, &resident->pages);
    int64_t since_ns = search->settled_ns, before = search->after, shared = resident->pages.shared;
    bool is_settled = search_look(search, &resident->pages, now_ns, kind);
    if (search->after != before || resident->pages.shared != shared)
        resident->changed_ns = now_ns;
    int64_t missing = number_max(search->after - search->offset - resident->pages.present, 0);
    /* How many copies are missing is not known, so half are taken to be. */
    if (search->pass.kind == PASS_COPIES)
        missing += resident->pages.counted[CELL_UNCLAIMED];
    claims_share(&resident->claims, &resident->pages,
                 (struct claim_round){now_ns, since_ns, missing, search->after > before, is_settled,
                                      kind != LOOK_ORDINARY});
}

struct resident_parts resident_parts(const struct resident *resident)
{
    const struct pages *pages = &resident->pages;
    /* The zero page looks shared, but the kernel does not count it. */
    int64_t uncounted = number_within(-resident->search.offset, 0, pages->shared);
    return (struct resident_parts){
        .total = resident->search.after * pages->page_size,
        .shared = (pages->shared - uncounted + pages->library_shared) * pages->page_size,
        .library = pages->library_counted * pages->page_size,
        .heap = pages->counted[CELL_HEAP] * pages->page_size,
    };
}

void resident_each_stack(const struct resident *resident,
                         void (*visit)(void *context, uint32_t stack), void *context)
{
    pages_each_stack(&resident->pages, visit, context);
    for (size_t i = 0; i < resident->claims.count; i++)
        visit(context, resident->claims.all[i].stack);
    for (size_t i = 0; i < CLAIM_HISTORIES; i++)
        visit(context, resident->claims.histories[i].claimant);
    for (size_t i = 0; i < resident->changes.count; i++)
        visit(context, resident->changes.all[i].stack);
}

void resident_forget_stacks(struct resident *resident)
{
    struct pages *pages = &resident->pages;
    changes_apply(&resident->changes, pages);
    for (struct chunk *chunk = pages->chunks; chunk < pages->chunks + pages->count; chunk++)
        for (int at = 0; at < CHUNK_CELLS; at++) {
            struct cell cell = chunk->cells[at];
            if (cell.stack)
                pages_set_cell(pages, chunk, at,
                               (struct cell){.present = cell.present,
                                             .counted = cell.counted,
                                             .state = CELL_INHERITED});
        }
    resident->claims = (struct claims){.line_of = resident->claims.line_of, .owner = pages->owner};
}
