/* What the system says of a process. A thread's id serves wherever a pid does, which matters once
 * the first thread has left.
 *
 * Context: any thread of pytop's, or of the agent's. Never allocates; os/lists.h has the forms that
 * do. Text is always terminated, and empty on failure. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* In place of a pid: the calling process, and the same as the calling thread sees it. 0 and -1 name
 * no process, so a failed search may be passed on. */
#define OS_SELF (-2)
#define OS_THIS_THREAD (-3)

#define OS_NAME_SIZE 64
#define OS_PATH_SIZE 64

/* A shell command that prints every pid, for completions. */
#ifdef __linux__
#define OS_SHELL_LIST_PIDS "cd /proc && echo [0-9]*"
#endif

enum os_state {
    OS_UNKNOWN,
    /* On a CPU or waiting for one. */
    OS_RUNNING,
    OS_SLEEPING,
    /* Stopped, or in a wait that no signal ends. */
    OS_HELD,
    /* Not yet reaped. */
    OS_ENDED,
};

struct os_stat {
    enum os_state state;
    pid_t parent;
    int64_t user_ns, system_ns, resident_bytes;
    /* When it was forked, on the monotonic clock: no earlier than it truly was. */
    int64_t start_ns;
    /* These tell it from a later holder of its pid, and from what it becomes by exec. The second is
     * 0 without permission. */
    uint64_t start_ticks, stack_start;
};

/* In these four, a `tid` of 0 asks about the whole process. */
bool os_stat(pid_t pid, pid_t tid, struct os_stat *stat);
/* Returns `name`. A short name that the process or thread may have set itself. */
const char *os_name(pid_t pid, pid_t tid, char *name, size_t capacity);
/* The words that `ps` shows, each ended by a NUL. Returns their size. */
size_t os_command(pid_t pid, pid_t tid, char *words, size_t capacity);
/* Its id as it knows it, which differs in a container; -1 if unknown. */
pid_t os_inner_id(pid_t pid, pid_t tid);

/* Whether it knows processes and threads by the same ids as the caller. */
bool os_process_shares_ids(pid_t pid);

/* -1 if there is no such thread. */
pid_t os_process_of_thread(pid_t tid);

/* The user that it acts as; -1 if unknown. */
uid_t os_process_user(pid_t pid);

/* Whether it acts as the caller's user. */
bool os_process_is_ours(pid_t pid);

/* False for a zombie too. */
bool os_process_runs(pid_t pid);

/* From the environment that it started with. A server that sets its title overwrites that. */
bool os_process_variable(pid_t pid, const char *name, char value[PATH_MAX]);

enum os_place {
    OS_EXECUTABLE,
    OS_DIRECTORY,
    OS_ROOT,
};

/* The place's name as the process knows it. Returns its length. */
size_t os_place_name(pid_t pid, enum os_place place, char name[PATH_MAX]);

/* Returns `path`, by which the caller reaches the place, even in a container or once deleted. */
const char *os_place_path(pid_t pid, enum os_place place, char path[OS_PATH_SIZE]);

typedef void os_number_visitor(void *context, int number);

void os_each_process(os_number_visitor *visit, void *context);

/* The pid that was handed out last, which is cheaper than a list; 0 if unknown. */
pid_t os_newest_pid(void);
