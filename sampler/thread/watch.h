/* The sampler's account of each thread.
 *
 * Samples say where time went, and the clocks say how much there was. What the samples have missed
 * or overstated is a debt, which later samples of the same kind work off a little at a time: totals
 * come out right, and no one line bears an error that was another's.
 *
 * Context: the sampler thread. */
#pragma once

#include "base/debt.h"
#include "sampler/shared/threads.h"
#include "sampler/thread/descriptors.h"
#include "sampler/thread/loop_block.h"
#include "wire/metric.h"
#include "wire/record.h"

#define THREAD_NAME_SIZE 64
#define ANNOUNCED_IDS 65536
#define MAX_STRANGERS 64

struct watch {
    /* In the stream; 0 until the thread is first seen. */
    uint32_t id;
    /* Started by the interpreter, so its time counts even when it has no frames. */
    bool is_pythons;
    enum thread_state state, announced_state;

    int64_t checked_ns, quiet_since_ns;
    /* The thread's CPU clock at the last check, and as far as it has been charged. */
    int64_t checked_clock_ns, charged_clock_ns, ticks_ns, user_ticks_ns;
    int64_t cpu_debt_ns, wait_debt_ns, runnable_debt_ns;
    /* The kernel's count of its runnable time, and its time off the CPU since that was read. */
    int64_t run_delay_ns, unexplained_ns;

    /* Where it was last seen waiting and running, or 0. */
    uint32_t wait_stack, cpu_stack;
    /* Whether it last ran Python or native code. */
    enum metric cpu_metric;
    bool ran_since_wait;
    uintptr_t thread_state;
    int64_t next_search_ns;

    /* While it is in foreign code: where, and a bit for each library that is on its C stack. */
    uint32_t host_stack;
    uint64_t host_modules;

    struct loop_block loop_block;
    char name[THREAD_NAME_SIZE];
    bool named_by_python;
    int64_t announced_ns, next_naming_ns;
};

/* What ended threads left owing, for new ones to take over. */
struct estate {
    int64_t cpu_debt_ns, wait_debt_ns;
};

struct watches {
    struct watch all[MAX_THREADS];
    /* When to check each; apart, so that a sweep passes over idle threads at little cost. */
    int64_t due_ns[MAX_THREADS];
    /* Of threads that the interpreter did not start, and did. */
    struct estate estates[2];
    uint32_t last_id;
    bool announced[ANNOUNCED_IDS];
    /* How many threads are hosts, and their indexes xored: the index, when there is one. */
    int hosts, host_indexes;

    /* How long sweeps have lately taken, where they are timed. */
    int64_t sweep_ns;
    int64_t swept_ns, interval_ns, next_adoption_ns;
    /* Threads with no slot at the last look. */
    pid_t strangers[MAX_STRANGERS];
    int alive;
    bool stretched;
    /* CPU time that was sampled without a signal. */
    int64_t signal_free_ns;
    /* Opened early for the first thread: a process that has changed user no longer may. */
    struct descriptor first_syscall;
    /* Read at most sweeps on a busy machine, where opening it would cost the most. */
    struct descriptor first_schedstat;
    /* Read for every report. */
    struct descriptor statm;
};

struct sampler;

static inline enum metric watch_wait_metric(const struct watch *watch)
{
    return METRIC_WAIT_IO + (watch->state - THREAD_WAIT_IO);
}

/* Starts the account if the thread is new. */
struct watch *watch_of(struct sampler *sampler, int index);

/* On a crowded core a thread can run between ticks for a long time, and so go unsampled. What it
 * owes beyond chance was spent since its last sample: this gives one part in `parts` of that to the
 * last sample's stack, and returns the rest for the caller to charge. */
int64_t watch_pay_arrears(struct sampler *sampler, struct watch *watch, int parts);

/* Where time goes when the thread has no Python frames. */
uint32_t watch_frameless_stack(struct sampler *sampler, const struct watch *watch);

void watch_set_host(struct watches *watches, struct watch *watch, uint32_t stack, uint64_t modules);

/* The line that is clearly waiting on a pool thread which runs in these modules, or 0. */
uint32_t watch_find_host(const struct watches *watches, uint64_t modules);

/* Passes on the debts of a thread that has ended, and frees its slot. */
void watch_retire(struct sampler *sampler, int index);

/* As the process ends: charges the CPU time that no sample is left to carry. */
void watch_settle_all(struct sampler *sampler);
