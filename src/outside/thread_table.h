/* The threads of another process, and the thread state that each runs. */
#pragma once

#include "account/account.h"
#include "base/map.h"
#include "os/lists.h"
#include "python/event_loop.h"
#include "remote/remote.h"
#include "wire/record.h"

#define THREAD_NAME_SIZE 64

/* A thread's `schedstat`. While it runs, the first only moves at the scheduler's ticks; the second
 * moves when it gets a CPU. */
struct thread_clocks {
    int64_t cpu_ns, runnable_ns, slices;
};

struct outside_thread {
    /* As pytop numbers it, and as its own pid namespace does. */
    pid_t tid, own_tid;
    /* Its `thread` is THREAD_SHORT_LIVED until the thread has been announced. */
    struct account account;
    int clocks_fd, syscall_fd;
    /* Since before watching began. */
    bool was_there;
    /* The last listing did not have it; a check has found that it has ended. */
    bool is_missing, ended;
    int64_t found_ns;

    uintptr_t state_address, handle;
    /* Whether it may have one that has not been searched for, and when to search again. */
    bool search_put_off;
    int64_t next_search_ns;
    /* The code of the outermost frame when its stack was last read whole. */
    uintptr_t root;

    enum thread_state state, announced_state;
    struct thread_clocks clocks;
    /* When its clocks were last read, and since when they have stood still. */
    int64_t checked_ns, quiet_since_ns;
    /* Its `stat` when last read, and its precise clock then. */
    int64_t user_ns, system_ns, stat_clock_ns;
    uint16_t system_share;
    /* How often it had blocked, and been preempted, when those were last read. */
    int64_t blocks, preemptions;
    /* Where it was last seen, or 0. */
    uint32_t last_stack;
    /* Where it was last seen on a CPU, and its clock then. */
    struct cpu_place on_cpu;
    int64_t on_cpu_clock_ns;
    struct loop_block loop_block;

    char name[THREAD_NAME_SIZE];
    int64_t announced_ns, named_ns, next_naming_ns;
};

struct thread_table {
    pid_t pid;
    int directory;
    bool in_other_namespace;
    /* Some thread is marked as ended. */
    bool has_ended;
    ARRAY(struct outside_thread *) threads;
    /* Their addresses, by `tid` and by `own_tid`. */
    struct map by_tid, by_own_tid;
    uint32_t last_id;
    int64_t listed_ns, next_deep_search_ns;
    /* Stacks in which some thread has been seen waiting. */
    struct map waited_in;
};

static inline bool thread_table_is_waiting(const struct outside_thread *thread)
{
    return account_is_wait(thread->state);
}

/* NULL if there is none. */
static inline struct outside_thread *thread_table_find(const struct thread_table *table, pid_t tid)
{
    return (struct outside_thread *)map_get(&table->by_tid, tid);
}

void thread_table_open(struct thread_table *table, pid_t pid);
void thread_table_close(struct thread_table *table);

/* Drops the threads marked as ended, and appends new ones. */
void thread_table_update(struct thread_table *table, int64_t now_ns);

/* False if the thread has ended. */
bool thread_table_read_clocks(const struct thread_table *table, struct outside_thread *thread,
                              struct thread_clocks *clocks);

/* THREAD_RUNNING also when it only waits for a CPU. */
enum thread_state thread_table_read_wait(const struct thread_table *table,
                                         struct outside_thread *thread, struct py_extent gil);

/* The thread's state if it has Python frames, otherwise 0. That is also so, with `put_off` set,
 * when a search for it would cost too much just now. */
uintptr_t thread_table_find_state(struct thread_table *table, struct outside_thread *thread,
                                  struct remote *remote, int64_t now_ns, bool *put_off);

/* False for a child that only borrows a Python's memory until it calls exec. */
bool thread_table_runs_python(struct thread_table *table, struct remote *remote);
