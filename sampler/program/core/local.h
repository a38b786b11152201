/* Each program thread's own state.
 *
 * Context: that thread, in hooks and in the signal handler. */
#pragma once

#include <errno.h>

#include "sampler/shared/brief_blocks.h"
#include "sampler/shared/countdown.h"

#define GROWTHS 4
#define STREAK_TASKS 4

struct local {
    struct countdown heap, objects, copies;
    /* A sampled Python object that is on its way to malloc: its weight, and the room that it needs.
     */
    uint64_t raised_weight;
    uint32_t raised_size;
    /* Above zero inside Python's allocator. */
    unsigned in_python_allocator;
    /* Of the request that was last weighed. */
    uint64_t weighed_size;
    /* Where the sample that is being taken was weighed. */
    struct site *site;
    /* Of the same request, with a signature only if its site is hot; see sites_is_hot. */
    struct hot_request {
        uint64_t signature;
        uint32_t times;
    } hot;
    /* See program/memory/hot.c. */
    struct streak {
        uint64_t key;
        int64_t seen_ns;
        struct streak_task {
            uint64_t key, length;
            struct countdown blocks;
        } tasks[STREAK_TASKS];
        unsigned next_task;
    } streak;
    /* The brief block that was last detached, to put back if it cannot be resized. */
    void *detached_block;
    struct brief_block detached;
    /* See program/memory/growth.h. */
    struct growth {
        void *block;
        size_t size, slack;
        unsigned steps;
    } growths[GROWTHS];
    unsigned next_growth;
    uint64_t random;
    /* See hooks/greenlet.c. */
    uintptr_t main_greenlet;
    size_t main_greenlet_size;
    struct thread *thread;
    struct spare_stack *spare;
    /* A signal handler of the program's can allocate in the middle of a hook. */
    bool spare_trace_in_use;
};

extern __thread struct local local __attribute__((visibility("hidden")));

/* What a hook must put back. While it is held, the agent's own copies and allocations, and any
 * error, go unseen by the program and by the profile. */
struct aside {
    uint64_t heap, copies;
    int error;
};

static inline struct aside local_step_aside_for(uint64_t bytes)
{
    struct aside aside = {local.heap.left, local.copies.left, errno};
    local.heap.left = local.copies.left = bytes;
    return aside;
}

static inline struct aside local_step_aside(void)
{
    return local_step_aside_for(COUNTDOWN_NEVER);
}

/* For a few small reads, with signals let in: if a handler jumps out, sampling resumes by itself.
 */
static inline struct aside local_step_aside_briefly(void)
{
    return local_step_aside_for(32 << 10);
}

static inline void local_step_back(struct aside aside)
{
    local.heap.left = aside.heap;
    local.copies.left = aside.copies;
    errno = aside.error;
}
