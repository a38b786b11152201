/* Following one callback of an event loop from sample to sample. */
#pragma once

#include "base/span.h"

struct loop_block {
    /* The callback: the loop's turn, and its outermost coroutine if it has one. */
    uint32_t turn;
    uintptr_t coroutine;
    int64_t first_ns, last_ns, reported_ns;
    /* The stack that most of its time was on, by a running majority vote. */
    uint32_t stack;
    int64_t lead_ns;
};

struct loop_sample {
    uint32_t stack, turn;
    uintptr_t coroutine;
    int64_t time_ns;
    bool in_callback;
};

/* Whether a file is asyncio's own, and whether a function is where it runs a callback or a loop. */
bool event_loop_owns(struct span file);
bool event_loop_enters(struct span file, struct span function);

/* If not, the block is over: report it and zero it before event_loop_see. */
bool event_loop_continues(const struct loop_block *block, struct loop_sample sample);
void event_loop_see(struct loop_block *block, struct loop_sample sample);

/* The same callback was on `stack` until `time_ns`. */
void event_loop_extend(struct loop_block *block, uint32_t stack, int64_t time_ns);

/* How long it has held the loop, if that is long and not yet reported; otherwise 0. */
int64_t event_loop_news(const struct loop_block *block);
