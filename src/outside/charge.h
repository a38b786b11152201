/* Turns checks at threads into time on stacks. It reads nothing itself.
 *
 * Samples say where time went, and the clocks say how much there was. What samples have missed or
 * overstated is a debt, which later samples work off. CPU time that no sample comes to carry goes
 * where it was most likely spent, so the lines always add up to the process's clock. */
#pragma once

#include "outside/snapshot.h"

/* One sweep's check at a thread. */
struct check {
    struct tracee *tracee;
    struct outside_thread *thread;
    int64_t now_ns;
    /* Since the last check at this thread. */
    int64_t wall_ns, cpu_ns, runnable_ns;
    bool is_new, has_run;
    struct snapshot snapshot;
    /* The Python threads that this sweep has found running without the GIL, and the last one's. */
    int hosts;
    uint32_t host_stack;
};

/* The process's CPU time since watching began, with what threads have used since its clock was
 * read. */
int64_t charge_counted_ns(const struct tracee *tracee);

/* Adds what the thread's clocks have counted to its debts. */
void charge_owe(const struct check *check, bool counts_waits);

/* A sample of a running thread, which stands for `nominal_ns`. */
void charge_cpu(const struct check *check, struct cpu_place place, int64_t nominal_ns);

/* For a check that found CPU time used, and the thread no longer using it. `here` is where it is.
 */
void charge_unsampled(const struct check *check, struct cpu_place here);

/* Charges the old wait for its part of a pause in the checks, and returns the new wait's part. */
int64_t charge_share_pause(const struct check *check, enum thread_state old_state);

/* A sample of a thread that has begun to wait. */
void charge_wait(const struct check *check, uint32_t stack, int64_t nominal_ns);

/* The thread has stayed in its wait until then. */
void charge_still_waiting(struct tracee *tracee, struct outside_thread *thread, int64_t until_ns);

void charge_runnable(const struct check *check, uint32_t stack);

/* Closes the account of a thread that was gone by `now_ns`. */
void charge_retire(struct tracee *tracee, struct outside_thread *thread, int64_t now_ns);

/* Pays off CPU debts, all of them or all but what samples can be left to carry. */
void charge_settle(struct tracee *tracee, bool in_full);
