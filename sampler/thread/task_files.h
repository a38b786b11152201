/* What Linux says of this process's threads in /proc.
 *
 * Context: the sampler thread. */
#pragma once

#include <sys/types.h>

#include "python/task_wait.h"
#include "sampler/shared/threads.h"
#include "sampler/thread/descriptors.h"

/* -1 on failure. */
int task_file_open(pid_t tid, const char *name);

/* Terminates the text. Returns its length: 0 on failure. */
size_t task_file_read(pid_t tid, const char *name, char *text, size_t capacity);

/* Empty on failure. */
void task_link_read(pid_t tid, const char *name, char *text, size_t capacity);

/* `opened` is the thread's syscall file, or -1. `has_run` is whether it has lately. */
struct task_wait task_wait_of(const struct thread *thread, int opened, bool has_run);

/* Nanoseconds spent runnable, or -1. `opened` is the thread's schedstat file, or -1. */
int64_t task_run_delay(pid_t tid, int opened);

/* `opened` is some thread's statm file, or -1. */
int64_t task_resident_bytes(int opened);

/* The sampler included. */
int task_count(void);

typedef void number_visitor(void *context, int number);

/* Calls `visit` with every thread's id. */
void task_each(number_visitor *visit, void *context);

/* With every descriptor of the calling thread, `tid`. False if they cannot be listed. */
bool task_each_descriptor(pid_t tid, number_visitor *visit, void *context);
