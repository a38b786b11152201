/* What the sampler keeps of each code object in the registry. Empty when zeroed.
 *
 * It is a cache. When it is crowded the oldest are retired from the registry, and those that still
 * run are then copied again.
 *
 * Context: the sampler thread. */
#pragma once

#include "python/large_code.h"
#include "sampler/shared/shared.h"
#include "sampler/thread/heap.h"
#include "sampler/thread/names.h"

enum code_text {
    TEXT_FILE,
    TEXT_FUNCTION,
    TEXT_EVIDENCE,
    TEXT_COUNT
};

struct code {
    /* Not 0 for one that is too large to copy, and is read where it lies. */
    uintptr_t address;
    int32_t first_line, body_start;
    uint32_t run_count, site_count;
    /* The ids of its texts, which hold for one generation of the names. */
    uint32_t names_generation;
    uint16_t strings[TEXT_COUNT], text_sizes[TEXT_COUNT];
    /* It is asyncio's own; it is where asyncio runs a callback or a loop. */
    bool in_asyncio, enters_loop;
    bool likely_yours;
    /* Its texts; then its runs and call sites, or a py_large_code. */
    _Alignas(8) uint8_t bytes[];
};

struct codes {
    /* Changes whenever a slot loses its meaning. */
    uint32_t generation;
    /* Some cost had to go to line 0 of its file. */
    bool lost_line;
    /* When the first slot that is still retired became so, or 0. */
    int64_t retired_ns;
    bool has_due;
    /* By slot: enum stage in codes.c. */
    uint8_t stages[1 << CODE_BITS];
    struct heap heap;
    union {
        int16_t depths[MAX_COPIED_TABLES / 2];
        struct py_large_scratch scratch;
    };
};

struct sampler;

void codes_learn(struct sampler *sampler, const struct code_event *event);
void codes_forget(struct codes *codes, int32_t slot);

/* Valid until the next codes_learn. NULL if there was no room for it; it will be copied again. */
struct code *codes_find(struct sampler *sampler, int32_t slot);

/* For a code object that codes_find has found. 0 if there is no room for it. */
uint32_t codes_frame(struct sampler *sampler, struct raw_frame frame);

/* Valid until the next call of any of these. */
struct py_call_site *codes_call_site(struct sampler *sampler, struct raw_frame frame);

/* Call these before the ring's end is read, and once all up to there has been applied. Only then
 * can no event name a retired slot any more. */
void codes_before_drain(struct sampler *sampler);
void codes_after_drain(struct sampler *sampler);
