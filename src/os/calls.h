/* What a thread of another process waits for, from the system call that it is in. Not for the
 * agent. */
#pragma once

#include "base/map.h"
#include "os/lists.h"

#define OS_CALL_ARGUMENTS 6

struct os_call {
    struct os_wait wait;
    /* Of a wait for a lock. */
    bool has_timeout;
    uintptr_t program_counter;
    uint64_t number, arguments[OS_CALL_ARGUMENTS];
};

/* Takes a debugger's permission. */
bool os_thread_call(pid_t pid, pid_t tid, struct os_call *call);

bool os_process_is_stopped(pid_t pid);

/* What is looked up once for all of a process's threads. Start with only the first three set. */
struct os_peers {
    pid_t pid;
    /* One of its threads that is alive; and its memory, from os_memory_open. */
    pid_t tid;
    int memory;
    bool has_sockets, has_pipes;
    /* By inode, one more than an index of `texts`. */
    struct map sockets, pipes;
    ARRAY(char *) texts;
};

void os_peers_free(struct os_peers *peers);

/* As "tcp 10.0.0.5:5432" or "child 71 (sleep 60)", to be freed. NULL for a lock in memory. */
char *os_call_describe(struct os_peers *peers, const struct os_call *call);
