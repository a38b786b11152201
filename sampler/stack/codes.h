/* What the sampler keeps of each code object in the registry. Empty when zeroed.
 *
 * Context: the sampler thread. */
#pragma once

#include "python/call_sites.h"
#include "python/line_table.h"
#include "sampler/shared/shared.h"
#include "sampler/stack/heap.h"
#include "sampler/stack/names.h"

#define MAX_ANALYSED_INSTRUCTIONS (128 << 10)

struct code {
    uint32_t file, function;
    int32_t first_line, body_start;
    uint32_t run_count, site_count;
    /* It is asyncio's own; it is where asyncio runs a callback or a loop. */
    bool in_asyncio, enters_loop;
    /* Followed by a frame id for each run, 0 until needed, and by the call sites. */
    struct py_line_run runs[];
};

struct codes {
    struct code *by_slot[1 << CODE_BITS];
    /* Changes whenever a slot loses its meaning. */
    uint32_t generation;
    struct heap heap;
    int16_t depths[MAX_ANALYSED_INSTRUCTIONS];
};

void codes_learn(struct codes *codes, struct names *names, const struct code_event *event);
void codes_forget(struct codes *codes, int32_t slot);

/* 0 if there is no room for it. */
uint32_t codes_frame(struct code *code, struct names *names, int32_t instruction);

struct py_call_site *codes_call_site(const struct codes *codes, struct raw_frame frame);
