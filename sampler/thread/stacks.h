/* The tree of stacks: each is its caller's and one more frame. Empty when zeroed.
 *
 * Context: the sampler thread. collection.h keeps room in it. */
#pragma once

#include "sampler/shared/trace.h"
#include "sampler/thread/names.h"

/* There are ids for the tree, and for each sampled block to hold a stack that was cut from it. */
#define STACK_BITS 18
#define MAX_STACKS (1 << STACK_BITS)
#define MAX_LINKED_STACKS 65535
#define RECENT_STACKS 2048

/* The first that stacks_prepare makes. */
#define OMITTED_STACK 1
#define PERMANENT_STACKS 3

struct __attribute__((packed)) stack {
    /* A stack that is not in use has frame 0, and the next such as its parent. */
    uint32_t parent : STACK_BITS;
    /* It has left the tree, and keeps only the frame that it is most likely charged to. A collector
     * that was told of it before still knows the whole of it. */
    uint32_t cut : 1;
    /* In a collection. */
    uint32_t needed : 1;
    uint32_t frame : FRAME_BITS;
};

struct resolved_stack {
    /* 0 if there are no frames. */
    uint32_t id;
    /* An event loop has called the program's code. */
    bool in_callback;
    /* For calls_see. */
    struct raw_frame call;
};

/* How the last stack stood after each of its frames, from the outermost. */
struct stack_step {
    struct raw_frame frame;
    struct resolved_stack stack;
    bool enters_loop;
};

struct stacks {
    /* The highest id given out; how many are in use, and are in the tree; the first that is not in
     * use. */
    uint32_t last, used, linked, unused;
    struct stack all[MAX_STACKS];
    uint32_t index[2 * (MAX_LINKED_STACKS + 1)];
    int64_t next_collection_ns;
    /* For want of room, some cost has lost its line; some has lost its callers. */
    bool overflowed, shortened;
    /* By the hash of the raw frames, since most samples repeat a recent one. */
    struct {
        uint64_t hash;
        struct resolved_stack stack;
    } recent[RECENT_STACKS];
    /* A new stack mostly starts like the one before. These hold while the codes' generation does.
     */
    struct stack_step steps[2 * TRACE_MAX_DEPTH];
    uint32_t step_count, steps_generation;
};

struct sampler;

/* Makes the stacks that must be there even when the tables are full. */
void stacks_prepare(struct sampler *sampler);

struct resolved_stack stacks_find(struct sampler *sampler, const struct raw_frame *frames,
                                  uint32_t depth);

/* The same, once for each sample: it also counts the call that the frames are in. */
struct resolved_stack stacks_resolve(struct sampler *sampler, const struct raw_frame *frames,
                                     uint32_t depth);

/* `parent` with a frame or a marker under it; without, when there is no room. */
uint32_t stacks_under(struct sampler *sampler, uint32_t parent, uint32_t frame);
uint32_t stacks_marked(struct sampler *sampler, uint32_t parent, const char *marker);

/* The frame that the collector is most likely to charge a stack to. */
uint32_t stacks_charged_frame(const struct sampler *sampler, uint32_t stack);

/* The stack with only that frame, which all that end on the same line share. */
uint32_t stacks_shortened(struct sampler *sampler, uint32_t stack);

/* Frees those that are not marked as needed, and gives the others their frames' new ids. */
void stacks_sweep(struct stacks *stacks, const uint16_t *frame_ids);
