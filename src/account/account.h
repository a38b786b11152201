/* Turns observations of threads into CPU time and waiting on stacks, for the agent and for -p.
 *
 * Samples say where time went, and clocks say how much there was. The difference is a debt, which
 * later samples work off. At every moment a thread's charges and debts add up to its life so far.
 *
 * A check of a thread is account_still_waiting if it has not run since it was seen waiting.
 * Otherwise it is account_check, followed by account_sample if it is running; or by account_miss
 * if it has used the CPU, and account_wait if it now waits. A timer's samples come at any time.
 *
 * Context: anywhere. It reads no clock or file, allocates nothing and has no globals. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "wire/metric.h"
#include "wire/record.h"

#define ACCOUNT_SHARE_ALL 4096
#define ACCOUNT_BURSTS 256

/* Where a thread was running, and how. A stack of 0 is nowhere. */
struct cpu_place {
    uint32_t stack;
    /* The kernel's part, of ACCOUNT_SHARE_ALL. */
    uint16_t system_share;
    bool native : 1, holds_gil : 1, collecting : 1, waits_for_gpu : 1;
};

/* A short run between two waits, and where it was. It is known by the wait that it comes after;
 * a thread's first, by the wait that it comes before. */
struct burst {
    uint32_t after, before;
    struct cpu_place place;
    /* Of a sampled one: how much more unsampled time its place may be given. */
    int64_t room_ns;
};

/* One thread's. Zero it and set the first three fields before account_open. */
struct account {
    /* Its id in the stream. */
    uint32_t thread;
    /* The interpreter did not start it. Debts pass only between threads of the same kind. */
    bool is_native;
    /* It has only just started. Threads too short to be sampled each are sampled as one, so a
     * young one's samples work off the debts of those that have ended. */
    bool is_young;
    /* Its samples come from a timer on its own clock, and not from checks. */
    bool has_timer;
    /* Its last sample was SAMPLE_FOR_TIMER. */
    bool is_timer_held_up;
    /* The last check found it running, or ready to. */
    bool was_running;
    /* The last check found it waiting for the GIL. */
    bool wanted_gil;
    bool ran_since_wait;

    /* Its start, the last check, and the last that found it had moved. */
    int64_t opened_ns, checked_ns, quiet_since_ns;
    /* Its CPU clock at the last check, at the last sample, and the highest seen. */
    int64_t checked_clock_ns, sampled_clock_ns, clock_ns;
    int64_t cpu_debt_ns, wait_debt_ns, runnable_debt_ns;

    /* Where the CPU debt was most likely run up. Its waits are 0 unless that is a guess. */
    struct burst debt_origin;
    /* Its first sample since it was seen waiting, its last of all, and its CPU time since then. */
    struct cpu_place first_sample, last_sample;
    int64_t burst_ns;

    /* Where it is waiting, or 0; and how much of the debt that wait could have lasted. */
    uint32_t wait_stack;
    enum metric wait_metric;
    int64_t wait_room_ns;
    /* Its last wait, and the one that it has left but has yet to run on from. */
    uint32_t last_wait, waking_from;
    /* For account_wait: what the last check stands for, and its time off the CPU that is left. */
    int64_t weight_ns, off_cpu_ns;
};

/* The metrics to add a charge to, which is never negative. Stack 0 is for unplaced CPU time. */
typedef int64_t *account_totals(void *owner, const struct account *account, uint32_t stack);

/* One process's. Zero it before account_prepare. */
struct accounts {
    account_totals *totals;
    void *owner;
    bool has_gil;

    /* The owner keeps these three up to date. */
    /* Between sweeps; and how much longer it can take to notice that an idle thread has run. */
    int64_t interval_ns, pause_ns;
    /* CPU time on the process's clock that no thread's has shown yet. */
    int64_t unclaimed_ns;

    /* CPU time that threads' clocks have shown, and how much of it is on stacks. */
    int64_t counted_ns, charged_ns;
    /* The debts of ended threads, by `is_native`. */
    struct account ended[2];
    /* Where bursts have been sampled, in any thread. */
    struct burst bursts[ACCOUNT_BURSTS];
};

struct observation {
    int64_t time_ns, clock_ns;
    /* What the kernel has added to its count of the thread's waiting for a CPU. */
    int64_t runnable_ns;
    /* How much time a check stands for: that since the sweep before. */
    int64_t weight_ns;
    enum thread_state state;
    /* Not for a library's pool, whose idleness is no line's waiting. */
    bool counts_waits;
    bool has_timer;
    /* It is known to have left its wait only since the sweep before. */
    bool just_woke;
};

enum sample_source {
    SAMPLE_BY_TIMER,
    /* By a check, in place of a timer's that is held up. It needs no weight. */
    SAMPLE_FOR_TIMER,
    SAMPLE_BY_CHECK,
};

struct account_sample {
    enum sample_source source;
    struct cpu_place place;
    int64_t clock_ns, weight_ns;
};

static inline bool account_is_wait(enum thread_state state)
{
    return state >= THREAD_WAIT_IO && state <= THREAD_WAIT_GIL;
}

void account_prepare(struct accounts *all, account_totals *totals, void *owner, bool has_gil);

/* What the thread did before this time and this reading of its clock is left out. */
void account_open(struct account *account, int64_t time_ns, int64_t clock_ns);

void account_check(struct accounts *all, struct account *account, struct observation seen);

/* Whether the thread has run for longer, since its last wait, than checks could have missed. */
bool account_is_long_run(const struct accounts *all, const struct account *account);

/* Returns the CPU time that the caller is to charge to the sample's place, with account_split. */
int64_t account_sample(struct accounts *all, struct account *account, struct account_sample sample);

/* Adds CPU time to the metrics of its kinds. */
void account_split(const struct accounts *all, struct cpu_place place, int64_t ns, int64_t *totals);

/* The thread has used `used_ns` since the check before, and is no longer running. It is `here`. */
void account_miss(struct accounts *all, struct account *account, struct cpu_place here,
                  int64_t used_ns);

void account_wait(struct accounts *all, struct account *account, uint32_t stack,
                  enum thread_state state);

void account_still_waiting(struct accounts *all, struct account *account, int64_t until_ns);

/* The thread ended at that time and reading of its clock. Both are 0 if unknown. */
void account_close(struct accounts *all, struct account *account, int64_t time_ns,
                   int64_t clock_ns);

/* A reading of the thread's clock that comes with no check or sample. */
void account_count(struct accounts *all, struct account *account, int64_t clock_ns);

/* CPU time that threads used after their last checks, or without ever being seen. */
void account_count_ended(struct accounts *all, int64_t ns);

/* The account of live thread number `index`, or NULL if that number is not in use. */
typedef struct account *account_finder(void *owner, int index);

/* Charges the CPU debts of threads: in full, or all but what samples can be left to carry. */
void account_settle(struct accounts *all, account_finder *find, int count, bool in_full);

/* These visit every stack id that is held, 0 included. The visitor may replace it with 0. */
typedef void account_visitor(void *context, uint32_t *stack);
void account_each_stack(struct account *account, account_visitor *visit, void *context);
void account_each_shared_stack(struct accounts *all, account_visitor *visit, void *context);
