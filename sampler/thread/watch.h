/* What the sampler knows of each thread, from its first check to its end.
 *
 * Context: the sampler thread. */
#pragma once

#include "account/account.h"
#include "sampler/shared/events.h"
#include "sampler/shared/threads.h"
#include "sampler/thread/descriptors.h"
#include "sampler/thread/loop_block.h"
#include "sampler/thread/older_timer.h"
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

    struct account account;
    /* Its clocks of ticks when last read. */
    int64_t ticks_ns, user_ticks_ns;
    /* At the last check, its timer's sample was overdue. */
    bool was_overdue;
    /* The kernel's count of its runnable time, and its time off the CPU since that was read. */
    int64_t run_delay_ns, unexplained_ns;

    /* The call in which it waits, until a second check has found it there. */
    struct raw_frame wait_call;

    struct mask_looks mask_looks;
    uintptr_t thread_state;
    int64_t next_search_ns;
    /* The slot, plus one, of a generator that C drives with no Python frame above it, as uWSGI does
     * a streamed response. */
    int32_t resumable_root;

    /* While it is in foreign code: where, and a bit for each library that is on its C stack. */
    uint32_t host_stack;
    uint64_t host_modules;
    /* Its clock when those two were last set. */
    int64_t host_clock_ns;
    /* The libraries that samples have found it in while it had no Python frames. */
    uint64_t pool_modules;

    struct loop_block loop_block;
    char name[THREAD_NAME_SIZE];
    bool named_by_python;
    int64_t announced_ns, next_naming_ns;
};

struct watches {
    struct watch all[MAX_THREADS];
    /* When to check each; apart, so that a sweep passes over idle threads at little cost. */
    int64_t due_ns[MAX_THREADS];
    struct accounts accounts;
    uint32_t last_id;
    bool announced[ANNOUNCED_IDS];
    /* How many threads are hosts, and their indexes xored: the index, when there is one. */
    int hosts, host_indexes;

    /* How long sweeps have lately taken, where they are timed. */
    int64_t sweep_ns;
    int64_t swept_ns, next_adoption_ns;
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

void watch_prepare(struct sampler *sampler);

/* Starts the account if the thread is new. */
struct watch *watch_of(struct sampler *sampler, int index);

/* Its id in the stream. `index` may be NO_THREAD. */
uint32_t watch_id_of(struct sampler *sampler, int index);

/* Where time goes when the thread has no Python frames. */
uint32_t watch_frameless_stack(struct sampler *sampler, const struct watch *watch);

/* Closes the account of a thread that has ended, and frees its slot. */
void watch_retire(struct sampler *sampler, int index);

/* Charges the CPU time that no sample has come to carry: before a report, and all of it at exit. */
void watch_settle(struct sampler *sampler, bool exiting);
