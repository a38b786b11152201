/* The tree of stacks: each is its caller's and one more frame. Empty when zeroed.
 *
 * Context: the sampler thread. When the tree fills, stacks that nothing refers to are dropped and
 * their ids used again, so a long run never loses detail. */
#pragma once

#include "sampler/stack/trace.h"

#define STACK_BITS 17
#define MAX_STACKS (1 << STACK_BITS)
#define RECENT_STACKS 2048

struct stack {
    /* A stack that is not in use has frame 0, and the next such as its parent. */
    uint32_t parent, frame;
};

struct resolved_stack {
    /* 0 if there are no frames. */
    uint32_t id;
    /* An event loop has called the program's code. */
    bool in_callback;
};

/* How the last stack stood after each of its frames, from the outermost. */
struct stack_step {
    struct raw_frame frame;
    struct resolved_stack stack;
    bool enters_loop;
};

struct stacks {
    /* The highest id given out, how many are in use, and the first of those that are not. */
    uint32_t last, used, unused;
    struct stack all[MAX_STACKS];
    uint32_t index[2 * MAX_STACKS];
    bool needed[MAX_STACKS];
    int64_t next_collection_ns;
    bool overflowed;
    /* By the hash of the raw frames, since most samples repeat a recent one. */
    struct {
        uint64_t hash;
        struct resolved_stack stack;
    } recent[RECENT_STACKS];
    /* A new stack mostly starts like the one before. These hold while the codes' generation does.
     */
    struct stack_step steps[TRACE_MAX_DEPTH];
    uint32_t step_count, steps_generation;
};

struct sampler;

/* Makes the stacks that must be there even when the tables are full. */
void stacks_prepare(struct sampler *sampler);

struct resolved_stack stacks_resolve(struct sampler *sampler, const struct raw_frame *frames,
                                     uint32_t depth);

/* `parent` with a frame or a marker under it; without, when there is no room. */
uint32_t stacks_under(struct sampler *sampler, uint32_t parent, uint32_t frame);
uint32_t stacks_marked(struct sampler *sampler, uint32_t parent, const char *marker);

/* Makes room if it is short. Ids held anywhere but in the sampler's tables become invalid. */
void stacks_collect(struct sampler *sampler, int64_t now_ns);
