/* What the scheduler says of threads: which there are, how long they ran and what they wait for.
 *
 * Context: as os/process.h. */
#pragma once

#include "os/process.h"
#include "wire/record.h"

/* Opening costs several times more than reading, so a caller may keep a source open and pass it as
 * `opened`. With -1, or one that no longer answers, it is opened for that call. */
enum os_source {
    OS_SOURCE_WAIT,
    OS_SOURCE_SCHEDULE,
    OS_SOURCE_RESIDENT,
    /* Of a process, so `tid` is 0. */
    OS_SOURCE_THREAD_COUNT,
};

/* A descriptor, or -1. */
int os_source_open(pid_t pid, pid_t tid, enum os_source source);

/* 0 if unknown. */
size_t os_thread_count(pid_t pid, int opened);

/* Oldest first, without the first `skipped`, which costs less. */
void os_each_thread(pid_t pid, size_t skipped, os_number_visitor *visit, void *context);

/* A thread through which to reach the process: its first, unless that has left. 0 for a zombie. */
pid_t os_live_thread(pid_t pid);

enum os_state os_thread_state(pid_t pid, pid_t tid);

struct os_schedule {
    int64_t cpu_ns, runnable_ns;
    /* Times that it was put on a CPU; 0 where the kernel keeps no counts. */
    int64_t slices;
};

bool os_thread_schedule(pid_t pid, pid_t tid, int opened, struct os_schedule *schedule);

/* Times that it left a CPU; -1 if unknown. */
struct os_switches {
    int64_t blocks, preemptions;
};

struct os_switches os_thread_switches(pid_t pid, pid_t tid);

struct os_wait {
    /* THREAD_RUNNING also when it only waits for a CPU. Never THREAD_WAIT_GIL: see os_wait_kind. */
    enum thread_state state;
    /* The address of the lock that it waits for, and its stack pointer; 0 if unknown. */
    uintptr_t lock, stack_pointer;
};

/* Takes a debugger's permission. */
bool os_thread_wait(pid_t pid, pid_t tid, int opened, struct os_wait *wait);

/* A lock within the given memory is the GIL. */
static inline enum thread_state os_wait_kind(struct os_wait wait, uintptr_t gil, size_t gil_size)
{
    return wait.lock && wait.lock - gil < gil_size ? THREAD_WAIT_GIL : wait.state;
}

/* For a thread that is not running. Tells less, but takes less permission; I/O when in doubt. */
enum thread_state os_thread_guess_wait(pid_t pid, pid_t tid);

/* False if it blocks the signal just now, or that is unknown. */
bool os_thread_takes_signal(pid_t pid, pid_t tid, int number);

/* How many seccomp filters it is under; before Linux 5.9, at most 1. */
int os_thread_filters(pid_t pid, pid_t tid);
