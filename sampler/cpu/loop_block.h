/* Notices one callback holding an event loop: every sample of the thread finds it in the same task,
 * and the loop has not polled in between.
 *
 * Context: the sampler thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct loop_block {
    /* The callback: the loop's turn, and its outermost coroutine if it has one. */
    uint32_t turn;
    uintptr_t coroutine;
    int64_t first_ns, last_ns, reported_ns;
    /* The stack that most of its time was on, by a running majority vote. */
    uint32_t stack;
    int64_t lead_ns;
};

struct sampler;
struct watch;

struct loop_sighting {
    uint32_t stack, turn;
    uintptr_t coroutine;
    int64_t time_ns;
    bool in_callback;
};

void loop_block_see(struct sampler *sampler, struct watch *watch, struct loop_sighting sighting);

/* The thread has not moved since it was last seen. */
void loop_block_extend(struct watch *watch, int64_t now_ns);

void loop_block_report(struct sampler *sampler, struct watch *watch);
void loop_block_end(struct sampler *sampler, struct watch *watch);
