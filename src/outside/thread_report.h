/* Tells the collector of another process's threads. */
#pragma once

#include "outside/tracee.h"

/* Names and states that have changed, and the event loops that are blocked. */
void thread_report_send(struct tracee *tracee, int64_t now_ns);

void thread_report_end_block(struct tracee *tracee, struct outside_thread *thread);
void thread_report_end(struct tracee *tracee, struct outside_thread *thread);
