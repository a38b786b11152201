/* When to look again at a thread that has not run since the last look.
 *
 * Context: anywhere. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct idle_check {
    int64_t due_ns;
    /* It is one of a crowd that take turns, at a fixed cost. */
    bool in_turn;
};

/* For thread number `index` of `alive`. The pause is always a small part of the wait so far. */
struct idle_check idle_next_check(int64_t now_ns, int64_t quiet_since_ns, int index, int alive);
