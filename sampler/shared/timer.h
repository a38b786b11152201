/* A CPU-time timer for each thread. It fires only as the thread returns from the kernel, so it
 * never interrupts a blocking call, and an idle thread costs nothing.
 *
 * Context: anywhere. A thread whose timer is not armed is sampled by the sweep instead. */
#pragma once

#include <signal.h>

#include "sampler/shared/process.h"
#include "sampler/shared/threads.h"

/* Ignored by default, so a program that resets every handler survives it. Its value is the index of
 * the thread's slot. */
#define TIMER_SIGNAL SIGURG

/* Starts or stops every thread's timer. */
void timer_allow(struct process *process, bool allowed);

void timer_set_blocked(const struct process *process, struct thread *thread, bool blocked);

/* From the handler: counts a sample, and slows to the set rate once there are enough. */
void timer_count_sample(const struct process *process, struct thread *thread);

/* For a timer that is stopped. Its thread's id alone could be that of a later one. */
bool timer_has_its_thread(const struct thread *thread);

/* By its thread, or once that has gone. */
void timer_remove(struct thread *thread);
