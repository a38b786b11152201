/* Decides when idle threads must be checked. It reads nothing itself.
 *
 * A process's CPU clock is the sum of its threads' clocks, ended ones included, to the nanosecond.
 * While the threads that are checked explain all of it, no other can have moved. When they do
 * not, the idle ones are searched; what a whole round leaves unexplained was used by ended ones. */
#pragma once

#include "outside/thread_table.h"

#define IDLE_WAKERS 16

/* Start with it zeroed. */
struct idle_search {
    /* The process's CPU time that no thread's clock has explained. Below 0 when a thread's clock
     * has moved since the process's was read. */
    int64_t unexplained_ns;
    /* When that was last 0. */
    int64_t explained_ns;
    /* The round under way, if any: its start, and what is left of the time unexplained then. */
    int64_t round_ns, round_left_ns;
    int64_t round_ended_ns;
    /* Checks that find nothing are paid from a budget, which is used up until this time. */
    int64_t spent_until_ns;
    /* The threads that have lately woken are tried first. */
    pid_t wakers[IDLE_WAKERS];
    unsigned next_waker;
};

/* How long to wait between readings of the process's clock; 0 unless there is a crowd. */
int64_t idle_clock_pause_ns(const struct thread_table *table);

/* Whether sweeps leave the thread to the search. Only in a crowd do they. */
bool idle_holds(const struct thread_table *table, const struct outside_thread *thread,
                int64_t now_ns);

/* Until when an idle thread can be taken to have stayed in its wait. */
int64_t idle_waited_until(const struct idle_search *search, const struct outside_thread *thread,
                          int64_t now_ns);

/* Looks at the thread, and takes the CPU time that it has used off `unexplained_ns`. */
typedef void idle_checker(void *context, struct outside_thread *thread);

/* Call it last in a sweep that has read the clock. Returns the CPU time that has turned out to be
 * of ended threads. */
int64_t idle_search(struct idle_search *search, const struct thread_table *table, int64_t now_ns,
                    idle_checker *check, void *context);
