/* What Linux says of other processes in /proc. A thread's id serves wherever a pid does. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/alloc.h"
#include "base/buffer.h"

/* Room for the `status` of a user who is in very many groups. */
#define PROC_STATUS_SIZE 16384

struct proc_stat {
    char state;
    pid_t parent;
    int64_t user_ns, system_ns, resident_bytes;
    /* When it was forked, on the monotonic clock: no earlier than it truly was. */
    int64_t start_ns;
    /* These tell it from a later holder of its pid, and from what it becomes by exec. The second is
     * 0 without permission. */
    uint64_t start_ticks, stack_start;
};

/* Empty when zeroed. */
struct pids {
    pid_t *items;
    size_t count, capacity;
};

/* A file that the process has mapped with code in it. */
struct proc_module {
    uintptr_t start;
    char *path;
};

struct proc_modules {
    struct proc_module *items;
    size_t count, capacity;
};

/* Opens /proc/PID/task/TID/NAME, or /proc/PID/NAME for a `tid` of 0. */
int proc_open(pid_t pid, pid_t tid, const char *name);

/* These two terminate the text and return its length, which is 0 on failure. */
size_t proc_reread(int fd, char *text, size_t capacity);
size_t proc_read(pid_t pid, pid_t tid, const char *name, char *text, size_t capacity);

/* `cmdline` or `environ`: appends its words, each ended by a NUL. */
void proc_words(pid_t pid, const char *name, struct buffer *words);

/* Empty on failure. */
void proc_link(pid_t pid, const char *name, char target[PATH_MAX]);

bool proc_stat(pid_t pid, pid_t tid, struct proc_stat *stat);

/* The last number on a line of `status`, such as "NSpid"; -1 if there is none. */
int64_t proc_status_number(const char *status, const char *field);
int64_t proc_status(pid_t pid, pid_t tid, const char *field);

/* Replace the list's contents. */
void proc_list_processes(struct pids *pids);
void proc_list_threads(pid_t pid, struct pids *tids);
/* Without so many of the oldest, which costs less. */
void proc_list_threads_after(pid_t pid, size_t oldest, struct pids *tids);

/* A thread through which to reach the process: its first, unless that has left. 0 for a zombie. */
pid_t proc_live_thread(pid_t pid);

/* The executable comes first. False, with errno set, if the list cannot be read. */
bool proc_modules(pid_t pid, struct proc_modules *modules);
void proc_modules_free(struct proc_modules *modules);
