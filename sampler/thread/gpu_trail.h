/* Where each thread that launches work has lately been: known at its launches, and looked up
 * between them. A gap on the device is learnt of only later, and is then charged along this.
 * Empty when zeroed.
 *
 * Context: the sampler thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define TRAIL_BITS 4
#define MAX_TRAILS (1 << TRAIL_BITS)
#define TRAIL_STEPS 16384
/* That of the program's first thread, whether or not it launches. */
#define FIRST_TRAIL 0

struct trail_step {
    int64_t since_ns;
    /* `stack` is 0 once the thread has ended. */
    uint32_t stack, thread;
};

struct trail {
    /* The thread's index, and its id. 0 where the trail is not in use. */
    int index;
    uint32_t thread;
    /* When it was last found, and last launched; its CPU clock when it was last looked up. */
    int64_t seen_ns, launched_ns, clock_ns;
    /* As in struct gpu_state, at the last look. */
    int64_t waited_ns;
    /* By number, wrapping around. They outlast a change of thread. */
    uint64_t first, count;
    struct trail_step steps[TRAIL_STEPS];
};

struct sampler;

/* Notes a launch by the thread with this index, or NO_THREAD. Returns the number of its trail. */
uint32_t gpu_trail_add_launch(struct sampler *sampler, int index, uint32_t stack, int64_t time_ns);

/* Looks up the threads that are due, and returns when the next is. */
int64_t gpu_trail_follow(struct sampler *sampler, int64_t now_ns);

/* The step that holds at a time, or NULL if there is none. */
const struct trail_step *gpu_trail_find(const struct trail *trail, int64_t time_ns,
                                        int64_t *until_ns);
