/* The threads of another process, and the thread state that each runs. */
#pragma once

#include "base/map.h"
#include "outside/procfs.h"
#include "outside/remote.h"
#include "python/event_loop.h"
#include "wire/record.h"

#define ROSTER_NAME_SIZE 64

/* A thread's `schedstat`. While it runs, the first only moves at the scheduler's ticks; the second
 * moves when it gets a CPU. */
struct thread_clocks {
    int64_t cpu_ns, runnable_ns, slices;
};

/* Where a thread was running, how, and at what reading of its CPU clock. */
struct cpu_place {
    uint32_t stack;
    bool native, holds_gil, collecting;
    int64_t clock_ns;
};

struct outside_thread {
    /* As pytop numbers it, and as its own pid namespace does. */
    pid_t tid, own_tid;
    /* In the stream; THREAD_SHORT_LIVED until it has been announced. */
    uint32_t id;
    int clocks_fd, syscall_fd;
    /* Since before watching began. */
    bool was_there;
    bool ended;
    int64_t found_ns;

    uintptr_t state_address, handle;
    int64_t next_search_ns;
    /* The code of the outermost frame when its stack was last read whole. */
    uintptr_t root;

    enum thread_state state, announced_state;
    struct thread_clocks clocks;
    int64_t checked_ns, next_check_ns, quiet_since_ns;
    int64_t cpu_debt_ns, wait_debt_ns, runnable_debt_ns;
    int64_t user_ns, system_ns;
    double system_share;
    /* How often it had blocked, and been preempted, when those were last read. */
    int64_t blocks, preemptions;
    /* Where it is waiting, and where it was last seen; or 0. */
    uint32_t wait_stack, last_stack;
    struct cpu_place on_cpu;
    struct loop_block loop_block;

    char name[ROSTER_NAME_SIZE];
    int64_t announced_ns, next_naming_ns;
};

struct roster {
    pid_t pid;
    int directory;
    bool in_other_namespace;
    ARRAY(struct outside_thread *) threads;
    /* Their addresses, by `tid` and by `own_tid`. */
    struct map by_tid, by_own_tid;
    uint32_t last_id;
    int64_t listed_ns;
    /* Stacks in which some thread has been seen waiting. */
    struct map waited_in;
};

void roster_open(struct roster *roster, pid_t pid);
void roster_close(struct roster *roster);

/* Drops the threads marked as ended, and appends new ones. */
void roster_update(struct roster *roster, int64_t now_ns);

/* False if the thread has ended. */
bool roster_read_clocks(const struct roster *roster, struct outside_thread *thread,
                        struct thread_clocks *clocks);

/* THREAD_RUNNING also when it only waits for a CPU. */
enum thread_state roster_read_wait(const struct roster *roster, struct outside_thread *thread,
                                   struct py_extent gil);

/* The thread's state if it has Python frames, otherwise 0. */
uintptr_t roster_find_state(struct roster *roster, struct outside_thread *thread,
                            struct remote *remote, int64_t now_ns);

/* False for a child that only borrows a Python's memory until it calls exec. */
bool roster_runs_python(struct roster *roster, struct remote *remote);
