/* What Linux says of this process's threads in /proc.
 *
 * Context: the sampler thread. */
#pragma once

#include <sys/types.h>

#include "sampler/stream/descriptors.h"
#include "wire/record.h"

struct task_wait {
    /* THREAD_RUNNING also when it only waits for a CPU. */
    enum thread_state state;
    /* 0 if unknown. */
    uintptr_t stack_pointer;
};

/* -1 on failure. */
int task_file_open(pid_t tid, const char *name);

/* Terminates the text. Returns its length: 0 on failure. */
size_t task_file_read(pid_t tid, const char *name, char *text, size_t capacity);

/* `opened` is the thread's syscall file, or -1. */
struct task_wait task_wait_of(pid_t tid, int opened);

/* Nanoseconds spent runnable, or -1. */
int64_t task_run_delay(pid_t tid);

int64_t task_resident_bytes(void);

/* The sampler included. */
int task_count(void);

/* Calls `visit` for every thread. */
void task_each(void (*visit)(void *context, pid_t tid), void *context);

/* Reads a number in the given base, after any spaces and "0x", and advances past it. */
uint64_t task_parse(const char **text, unsigned base);
