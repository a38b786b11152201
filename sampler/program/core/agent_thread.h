/* The agent's own threads: the sampler, and the one that flushes CUPTI's buffers.
 *
 * Context: program threads. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Starts it with every signal blocked. Returns as pthread_create does. */
int agent_thread_create(pthread_t *handle, void *(*routine)(void *), void *argument,
                        size_t stack_size);

/* Returns once the kernel no longer counts it in process `pid`; false if it will not end. */
bool agent_thread_join(pthread_t handle, pid_t pid, pid_t tid);
